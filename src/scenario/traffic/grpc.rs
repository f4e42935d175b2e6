//! A gRPC request, from JSON and its definition to the bytes that are sent.

use std::path::{Path, PathBuf};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor};
use serde_json::{Value, json};

use super::head::Head;
use crate::model::Protocol;
use crate::model::suggest::{advice, either, quoted};
use crate::scenario::fields::Fields;
use crate::scenario::files::{Files, absolute, is_source};
use crate::scenario::limits;
use crate::scenario::secret::{REMOVED, Secret};
use crate::scenario::text::{read_file, read_text};
use crate::scenario::yaml::{Node, Read};

const HEALTH: &str = "/grpc.health.v1.Health/";

/// The call's message, encoded.
pub fn message(fields: Fields, head: &Head, protocol: Protocol, files: &Files) -> Read<Option<Secret>> {
    let path = head.public_path();
    if !matches!(path.split('/').collect::<Vec<_>>()[..], ["", service, method] if !service.is_empty() && !method.is_empty())
    {
        return Err(fields.mistake("path", "a gRPC path reads `/package.Service/Method`"));
    }
    fields.at_most_one(&["proto", "descriptorSet", "body"])?;
    let (pool, mut written) = match (fields.get("proto"), fields.get("descriptorSet")) {
        (Some(node), _) => {
            let paths = node.items().iter().map(|item| files.path(item)).collect::<Read<Vec<_>>>()?;
            let written = json!({"proto": paths.iter().map(|path| absolute(path)).collect::<Vec<_>>()});
            (compile(&paths, files.home()).map_err(|why| node.mistake(why))?, written)
        }
        (_, Some(node)) => {
            let path = files.path(node)?;
            (descriptor_set(&path).map_err(|why| node.mistake(why))?, json!({"descriptorSet": absolute(&path)}))
        }
        _ => return undefined_message(fields, &path, files),
    };
    let method = method(&pool, &path).map_err(|why| fields.mistake("path", why))?;
    check_kind(&method, protocol == Protocol::GrpcStream, fields.get("interval").is_some())
        .map_err(|why| fields.mistake("path", why))?;
    let Some(node) = fields.get("message") else { return Ok(None) };
    let (value, source) = message_json(node, files)?;
    written["message"] = source;
    let encoded = encode(&method.input(), value).map_err(|why| fields.mistake("message", why))?;
    Ok(Some(Secret::new(encoded).written_as(written)))
}

/// With no definition, the message is empty, already encoded, or that of the standard health check.
fn undefined_message(fields: Fields, path: &str, files: &Files) -> Read<Option<Secret>> {
    let Some(node) = fields.get("message") else { return fields.read("body", |node| files.bytes(node)) };
    let (value, source) = message_json(node, files)?;
    let keys = value.as_object().map(|object| object.len());
    match value["service"].as_str() {
        _ if keys == Some(0) => Ok(None),
        // The request is one string in field 1, which is how prost encodes a bare String.
        Some(service) if keys == Some(1) && path.starts_with(HEALTH) => {
            Ok(Some(Secret::new(service.to_owned().encode_to_vec()).written_as(json!({"message": source}))))
        }
        _ => {
            Err(fields.mistake("message", "a message needs its definition; add `proto: FILE` or `descriptorSet: FILE`"))
        }
    }
}

fn message_json(node: &Node, files: &Files) -> Read<(Value, Value)> {
    if node.scalar().is_none() && !is_source(node) {
        return Ok((node.to_json(), REMOVED.into()));
    }
    let text = files.line(node)?;
    let value = serde_json::from_slice(text.reveal()).map_err(|error| {
        node.mistake(format!("the message is not JSON, at its line {} and column {}", error.line(), error.column()))
    })?;
    Ok((value, text.written()))
}

/// Imports are looked for in the folders listed, beside each file, and from the scenario's folder.
fn compile(paths: &[PathBuf], home: PathBuf) -> Result<DescriptorPool, String> {
    let (folders, protos): (Vec<_>, Vec<_>) =
        paths.iter().map(|path| PathBuf::from(absolute(path))).partition(|path| path.is_dir());
    for proto in &protos {
        read_text(proto, limits::FILE_BYTES)?;
    }
    let beside = protos.iter().filter_map(|proto| proto.parent().map(Path::to_owned));
    let includes = folders.into_iter().chain(beside).chain([home]);
    // Only the Debug form of the error has the file and line.
    let describe = |error: protox::Error| format!("cannot compile the definition: {error:?}");
    let mut compiler = protox::Compiler::new(includes).map_err(describe)?;
    Ok(compiler.open_files(&protos).map_err(describe)?.descriptor_pool())
}

fn descriptor_set(path: &Path) -> Result<DescriptorPool, String> {
    DescriptorPool::decode(read_file(path, limits::FILE_BYTES)?.as_slice()).map_err(|error| {
        let fix = "make one with `protoc --include_imports --descriptor_set_out=FILE`";
        format!("{} is not a whole descriptor set ({error}); {fix}", path.display())
    })
}

fn method(pool: &DescriptorPool, path: &str) -> Result<MethodDescriptor, String> {
    let methods: Vec<_> = pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()).collect();
    let paths: Vec<_> =
        methods.iter().map(|method| format!("/{}/{}", method.parent_service().full_name(), method.name())).collect();
    match paths.iter().position(|known| known == path) {
        Some(index) => Ok(methods[index].clone()),
        None if paths.is_empty() => Err("the definition has no service; name the file that declares it".into()),
        None => Err(format!("the definition has no method {}; {}", quoted(path), advice(path, &paths))),
    }
}

fn check_kind(method: &MethodDescriptor, is_stream: bool, has_interval: bool) -> Result<(), String> {
    let name = method.name();
    match (is_stream, method.is_client_streaming(), method.is_server_streaming()) {
        (false, _, true) => Err(format!("`{name}` answers with a stream; use `protocol: grpc-stream`")),
        (true, false, false) => Err(format!("`{name}` is unary; use `protocol: grpc`")),
        (_, false, _) if has_interval => Err(format!("`{name}` takes one message; leave `interval` out")),
        _ => Ok(()),
    }
}

/// The decoder's own errors quote values, so the field at fault is found by trying each alone.
fn encode(input: &MessageDescriptor, value: Value) -> Result<Vec<u8>, String> {
    if let Ok(message) = DynamicMessage::deserialize(input.clone(), &value) {
        return Ok(message.encode_to_vec());
    }
    let name = input.full_name();
    let known: Vec<_> = input.fields().map(|field| field.json_name().to_owned()).collect();
    for (key, part) in value.as_object().into_iter().flatten() {
        let Some(field) = input.get_field_by_json_name(key).or_else(|| input.get_field_by_name(key)) else {
            return Err(format!("{name} has no field {}; {}", quoted(key), advice(key, &known)));
        };
        if DynamicMessage::deserialize(input.clone(), json!({key: part})).is_err() {
            let list = if field.is_list() { "a list of " } else { "" };
            return Err(format!("the value of `{key}` does not fit its type in {name}, {list}{:?}", field.kind()));
        }
    }
    Err(format!("the message does not fit {name}; write a mapping with keys from {}", either(known)))
}
