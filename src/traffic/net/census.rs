//! Counts a traffic group's lasting connections by pod. A pod that holds none would stop without being tested.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::SocketAddr;

use crate::traffic::world::World;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum PodKey {
    Address(SocketAddr),
    /// From the pod header, where the address is hidden.
    Name(String),
}

#[derive(Default)]
pub struct Census(RefCell<HashMap<PodKey, usize>>);

impl Census {
    pub fn join(&self, pod: &PodKey) {
        *self.0.borrow_mut().entry(pod.clone()).or_default() += 1;
    }

    pub fn leave(&self, pod: &PodKey) {
        let mut counts = self.0.borrow_mut();
        match counts.get_mut(pod) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(pod)),
        }
    }

    pub fn has(&self, pod: SocketAddr) -> bool {
        self.0.borrow().contains_key(&PodKey::Address(pod))
    }

    /// Whether a new connection to this pod had better be dialled again.
    pub fn would_crowd(&self, pod: SocketAddr, world: &World) -> bool {
        self.wants_spreading(world) && self.has(pod)
    }

    /// Whether one of this pod's connections had better make way.
    pub fn is_crowded(&self, pod: &PodKey, world: &World) -> bool {
        self.wants_spreading(world) && self.0.borrow().get(pod).is_some_and(|count| *count > 1)
    }

    /// Only in warm-up: after it, steering connections would change what is being measured.
    fn wants_spreading(&self, world: &World) -> bool {
        !world.measuring.get() && self.0.borrow().len() < world.routable().len()
    }
}
