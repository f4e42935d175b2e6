//! Between JSON and the messages of one gRPC method.

use bytes::Bytes;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use serde_json::Value;

use super::grpc_frames::frame;
use crate::scenario::Definition;
use crate::traffic::failure::Failure;

pub struct Codec {
    input: MessageDescriptor,
    output: MessageDescriptor,
}

impl Codec {
    pub fn new(definition: &Definition) -> Result<Self, String> {
        let pool = DescriptorPool::decode(definition.descriptors.as_slice()).map_err(|error| error.to_string())?;
        let message = |name: &str| pool.get_message_by_name(name).ok_or(format!("the definition has no {name}"));
        Ok(Self { input: message(&definition.input)?, output: message(&definition.output)? })
    }

    /// A request, framed.
    pub fn encode(&self, json: &[u8]) -> Result<Bytes, Failure> {
        let message = DynamicMessage::deserialize(self.input.clone(), &mut serde_json::Deserializer::from_slice(json));
        let message =
            message.map_err(|_| Failure::unsent("a variable's value does not fit its field of the message"))?;
        Ok(frame(&message.encode_to_vec()))
    }

    pub fn decode(&self, reply: &[u8]) -> Option<DynamicMessage> {
        DynamicMessage::decode(self.output.clone(), reply).ok()
    }
}

/// With no field that is unset, so that the name of one is not found in an empty message.
pub fn text(reply: &DynamicMessage) -> Vec<u8> {
    serde_json::to_vec(reply).unwrap_or_default()
}

/// With every field, by its name in JSON and then by its name in the definition.
pub fn json(reply: &DynamicMessage) -> impl Iterator<Item = Value> {
    [false, true].into_iter().filter_map(|as_defined| {
        let options = SerializeOptions::new().skip_default_fields(false).stringify_64_bit_integers(false);
        reply.serialize_with_options(serde_json::value::Serializer, &options.use_proto_field_name(as_defined)).ok()
    })
}
