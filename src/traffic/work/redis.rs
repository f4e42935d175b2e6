//! Jobs as Redis commands. Any reply but an error acknowledges one.

use std::collections::HashMap;
use std::net::SocketAddr;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, ErrorKind, FromRedisValue, RedisConnectionInfo, RedisError};
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use super::broker::{Backlog, Problem};
use crate::scenario::{Pattern, RedisCommand, Secret, Syntax};
use crate::traffic::failure::{Failure, Hangup};
use crate::traffic::flow::Flow;
use crate::traffic::net::secure;
use crate::traffic::supply::Value;

/// Reading a longer queue would hold up a Redis that others use.
const MOST_LISTED: u64 = 100_000;

pub struct Producer {
    connection: MultiplexedConnection,
    carrier: AbortOnDropHandle<()>,
    command: RedisCommand,
    /// For each word, if it holds variables.
    patterns: Vec<Option<Pattern>>,
}

fn problem(error: RedisError) -> Problem {
    match (error.kind(), error.code()) {
        (ErrorKind::AuthenticationFailed, _) | (_, Some("NOAUTH" | "WRONGPASS")) => {
            "Redis refused the login: check the user and password in `url`".into()
        }
        (_, Some("MOVED" | "ASK")) => "the key is on another node of a Redis Cluster: name that one in `url`".into(),
        (_, Some(code)) => format!("Redis answered with the error {code}: try the command with redis-cli"),
        (ErrorKind::Io, None) => "the connection to Redis ended".into(),
        (_, None) => "the answer was not Redis's".into(),
    }
}

impl Producer {
    pub async fn open(flow: &Flow, command: &RedisCommand, address: SocketAddr) -> Result<Self, Problem> {
        let unreached = |failure: Failure| format!("Redis cannot be reached: {}", failure.detail);
        let stream = TcpStream::connect(address).await.map_err(|error| unreached(Failure::of_connect(&error)))?;
        stream.set_nodelay(true).map_err(|error| unreached(Failure::of_connect(&error)))?;
        let io =
            secure(stream, flow.tls.as_ref()).await.map_err(|error| unreached(Hangup::of(&error).failure(false)))?;
        let broker = &command.broker;
        let database = broker.space.as_ref().and_then(|number| number.parse().ok()).unwrap_or(0);
        let mut login = RedisConnectionInfo::default().set_db(database).set_skip_set_lib_name();
        if let Some(user) = &broker.user {
            login = login.set_username(user);
        }
        if let Some(password) = &broker.password {
            login = login.set_password(password.text());
        }
        let config = AsyncConnectionConfig::new().set_response_timeout(None);
        let (connection, carrier) =
            MultiplexedConnection::new_with_config(&login, io, config).await.map_err(problem)?;
        let pattern =
            |word: &Secret| Pattern::of(word.reveal(), Syntax::of_body(word.reveal(), b""), &flow.traffic.vars);
        Ok(Self {
            connection,
            carrier: AbortOnDropHandle::new(tokio::task::spawn_local(carrier)),
            patterns: command.words.iter().map(pattern).collect::<Result<_, _>>()?,
            command: command.clone(),
        })
    }

    pub fn is_open(&self) -> bool {
        !self.carrier.is_finished()
    }

    async fn call<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Problem> {
        let reply = command.query_async(&mut self.connection.clone()).await;
        reply
            .inspect_err(|error| {
                if error.is_unrecoverable_error() {
                    self.carrier.abort()
                }
            })
            .map_err(problem)
    }

    pub async fn submit(&self, values: &[Value]) -> Result<(), Problem> {
        let mut command = Cmd::new();
        for (word, pattern) in self.command.words.iter().zip(&self.patterns) {
            match pattern {
                Some(pattern) => command.arg(pattern.fill(|variable, column| values[variable].text(column))),
                None => command.arg(word.reveal()),
            };
        }
        self.call(&command).await
    }

    /// None if the command names no queue.
    pub async fn backlog(&self) -> Result<Option<Backlog>, Problem> {
        let Some(key) = self.command.queue().map(Secret::reveal) else { return Ok(None) };
        let (length, range) = match self.command.name().to_uppercase().as_str() {
            "XADD" => return self.unconsumed(key).await,
            "ZADD" => ("ZCARD", "ZRANGE"),
            _ => ("LLEN", "LRANGE"),
        };
        let length: u64 = self.call(redis::cmd(length).arg(key)).await?;
        let entries: Vec<Vec<u8>> = self.call(redis::cmd(range).arg(key).arg(0).arg(MOST_LISTED - 1)).await?;
        Ok(Some(Backlog { listed: entries.join(&b'\n'), unlisted: length.saturating_sub(MOST_LISTED) }))
    }

    /// A stream keeps what has been consumed, so only its consumer groups know what is left, and only since Redis 7.
    async fn unconsumed(&self, key: &[u8]) -> Result<Option<Backlog>, Problem> {
        let groups: Vec<HashMap<String, redis::Value>> = self.call(redis::cmd("XINFO").arg("GROUPS").arg(key)).await?;
        let left = |group: &HashMap<String, redis::Value>| match (group.get("lag")?, group.get("pending")?) {
            (redis::Value::Int(lag), redis::Value::Int(pending)) => u64::try_from(lag + pending).ok(),
            _ => None,
        };
        Ok(groups.iter().filter_map(left).max().map(|unlisted| Backlog { unlisted, ..Backlog::default() }))
    }
}
