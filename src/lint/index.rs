//! Finds a workload's neighbours without a search, so that lint's time is linear in its input.

use std::collections::HashMap;
use std::hash::Hash;

use super::object::Object;
use crate::objects::text;

/// Values by namespace and key. What names no namespace may be applied in any, so it is near everything.
pub struct Nearby<'a, K, V> {
    /// Each value stands under its own namespace, and under `None` with all the others.
    lists: HashMap<(Option<&'a str>, K), Vec<V>>,
}

impl<'a, K: Copy + Eq + Hash, V: Copy> Nearby<'a, K, V> {
    pub fn new() -> Self {
        Self { lists: HashMap::new() }
    }

    pub fn insert(&mut self, namespace: &'a str, key: K, value: V) {
        for namespace in [Some(namespace), None] {
            self.lists.entry((namespace, key)).or_default().push(value);
        }
    }

    pub fn get(&self, namespace: &'a str, key: K) -> [&[V]; 2] {
        let list = |namespace| self.lists.get(&(namespace, key)).map_or(&[][..], Vec::as_slice);
        if namespace.is_empty() { [list(None), &[]] } else { [list(Some(namespace)), list(Some(""))] }
    }

    fn first(&self, namespace: &'a str, key: K) -> Option<V> {
        self.get(namespace, key).into_iter().flatten().next().copied()
    }
}

/// Both are by a kind and a name.
pub struct Index<'a> {
    objects: Nearby<'a, (&'a str, &'a str), Object<'a>>,
    scalers: Nearby<'a, (&'a str, &'a str), Object<'a>>,
}

impl<'a> Index<'a> {
    pub fn of(objects: &[Object<'a>]) -> Self {
        let mut index = Self { objects: Nearby::new(), scalers: Nearby::new() };
        for &object in objects {
            index.objects.insert(object.namespace(), (object.kind(), object.name()), object);
            if matches!(object.kind(), "HorizontalPodAutoscaler" | "ScaledObject") {
                let target = &object.spec()["scaleTargetRef"];
                let key = (target["kind"].as_str().unwrap_or("Deployment"), text(&target["name"]));
                index.scalers.insert(object.namespace(), key, object);
            }
        }
        index
    }

    pub fn named(&self, beside: Object<'a>, kind: &'a str, name: &'a str) -> Option<Object<'a>> {
        self.objects.first(beside.namespace(), (kind, name))
    }

    pub fn scaler_of(&self, workload: Object<'a>) -> Option<Object<'a>> {
        self.scalers.first(workload.namespace(), (workload.kind(), workload.name()))
    }
}
