//! A gRPC request, from JSON and its definition to the bytes that are sent.

use std::path::{Path, PathBuf};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::head::Head;
use super::vars::{Pattern, Syntax, Vars};
use crate::model::Protocol;
use crate::model::suggest::{advice, either, quoted};
use crate::model::{HEALTH_CHECK, HEALTH_WATCH};
use crate::scenario::fields::Fields;
use crate::scenario::files::{Files, absolute, is_source};
use crate::scenario::limits;
use crate::scenario::secret::Secret;
use crate::scenario::text::{read_file, read_text};
use crate::scenario::yaml::{Node, Read};

/// The standard health check needs no file.
const HEALTH: &str = "syntax = 'proto3'; package grpc.health.v1;
message HealthCheckRequest { string service = 1; }
message HealthCheckResponse {
  enum ServingStatus { UNKNOWN = 0; SERVING = 1; NOT_SERVING = 2; SERVICE_UNKNOWN = 3; }
  ServingStatus status = 1;
}
service Health {
  rpc Check(HealthCheckRequest) returns (HealthCheckResponse);
  rpc Watch(HealthCheckRequest) returns (stream HealthCheckResponse);
}";

/// What a generator needs to encode a message with variables, and to read a reply as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// An encoded descriptor set.
    pub descriptors: Vec<u8>,
    /// The full names of the method's messages.
    pub input: String,
    pub output: String,
    /// The request, before its variables are filled in.
    pub json: Option<Secret>,
}

/// The call's message, encoded: with variables, for one set of their values.
pub fn message(
    fields: Fields,
    head: &Head,
    protocol: Protocol,
    vars: &Vars,
    files: &Files,
) -> Read<(Option<Secret>, Option<Definition>)> {
    let path = head.public_path();
    if !matches!(path.split('/').collect::<Vec<_>>()[..], ["", service, method] if !service.is_empty() && !method.is_empty())
    {
        return Err(fields.mistake("path", "a gRPC path reads `/package.Service/Method`"));
    }
    fields.at_most_one(&["proto", "descriptorSet", "body"])?;
    let given = given_definition(fields, files)?;
    let is_given = given.is_some();
    let standard = || [HEALTH_CHECK, HEALTH_WATCH].contains(&path.as_str()).then(|| (health(), json!({})));
    let Some((pool, mut written)) = given.or_else(standard) else {
        return Ok((undefined_message(fields, vars, files)?, None));
    };
    let method = method(&pool, &path).map_err(|why| fields.mistake("path", why))?;
    if is_given {
        check_kind(&method, protocol == Protocol::GrpcStream, fields.get("interval").is_some())
            .map_err(|why| fields.mistake("path", why))?;
    }
    let json = fields.read("message", |node| message_json(node, files))?;
    let encoded = match fields.get("message").zip(json.as_ref()) {
        Some((node, json)) => {
            written["message"] = json.written();
            Some(Secret::new(encode_each(fields, node, json, &method.input(), vars)?).written_as(written))
        }
        // A stored scenario has to name the definition still.
        None if is_given => {
            written["message"] = Value::Null;
            Some(Secret::new([]).written_as(written))
        }
        None => undefined_message(fields, vars, files)?,
    };
    let [input, output] = [method.input(), method.output()].map(|message| message.full_name().to_owned());
    Ok((encoded, Some(Definition { descriptors: pool.encode_to_vec(), input, output, json })))
}

/// With the keys that name it.
fn given_definition(fields: Fields, files: &Files) -> Read<Option<(DescriptorPool, Value)>> {
    if let Some(node) = fields.get("proto") {
        let paths = node.items().iter().map(|item| files.path(item)).collect::<Read<Vec<_>>>()?;
        let written = json!({"proto": paths.iter().map(|path| absolute(path)).collect::<Vec<_>>()});
        return Ok(Some((compile(&paths, files.home()).map_err(|why| node.mistake(why))?, written)));
    }
    fields.read("descriptorSet", |node| {
        let path = files.path(node)?;
        Ok((descriptor_set(&path).map_err(|why| node.mistake(why))?, json!({"descriptorSet": absolute(&path)})))
    })
}

fn health() -> DescriptorPool {
    let file = protox::file::File::from_source("health.proto", HEALTH).expect("the definition parses");
    let mut pool = DescriptorPool::new();
    pool.add_file_descriptor_proto(file.into()).expect("the definition is whole");
    pool
}

/// With no definition, the message is empty or already encoded.
fn undefined_message(fields: Fields, vars: &Vars, files: &Files) -> Read<Option<Secret>> {
    if let Some(node) = fields.get("message") {
        let text = message_json(node, files)?;
        if vars.is_named_in(text.reveal()) || parse(node, text.reveal())? != json!({}) {
            let fix = "add `proto: FILE` or `descriptorSet: FILE`";
            return Err(fields.mistake("message", format!("a message needs its definition; {fix}")));
        }
    }
    match fields.read("body", |node| files.bytes(node))? {
        Some(body) if vars.is_named_in(body.reveal()) => {
            Err(fields
                .mistake("body", "a message that is already encoded takes no variable; use `message` and `proto`"))
        }
        body => Ok(body),
    }
}

fn message_json(node: &Node, files: &Files) -> Read<Secret> {
    match node.entries() {
        Some([]) => Ok(Secret::new("{}").written_as("{}".into())),
        _ if node.scalar().is_some() || is_source(node) => files.line(node),
        _ => Ok(Secret::new(node.to_json().to_string())),
    }
}

fn parse(node: &Node, json: &[u8]) -> Read<Value> {
    serde_json::from_slice(json).map_err(|error| {
        node.mistake(format!("the message is not JSON, at its line {} and column {}", error.line(), error.column()))
    })
}

/// Every row of a file is tried now, so that none fails in mid-run.
fn encode_each(fields: Fields, node: &Node, json: &Secret, input: &MessageDescriptor, vars: &Vars) -> Read<Vec<u8>> {
    let mistake = |why: String| fields.mistake("message", why);
    let Some(pattern) = Pattern::of(json.reveal(), Syntax::Json, vars).map_err(mistake)? else {
        return encode(input, parse(node, json.reveal())?).map_err(mistake);
    };
    let mut encoded = Vec::new();
    for (sample, row) in vars.samples(&pattern).zip(1..) {
        encoded = encode(input, parse(node, &sample)?).map_err(|why| {
            mistake(format!(
                "{why}, in request {row}. A CSV file gives that row of its data, and `sequence` needs 64 bits unless it \
                 is given a start, as `{{sequence: 1}}`"
            ))
        })?;
    }
    Ok(encoded)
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
