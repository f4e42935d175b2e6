//! Jobs as AMQP 0-9-1 messages. Each is persistent and mandatory, and the broker's confirm acknowledges it.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use amqprs::callbacks::ChannelCallback;
use amqprs::channel::{BasicPublishArguments, Channel, ConfirmSelectArguments, QueueDeclareArguments};
use amqprs::connection::{Connection, OpenConnectionArguments};
use amqprs::error::Error;
use amqprs::tls::TlsAdaptor;
use amqprs::{Ack, BasicProperties, Cancel, CloseChannel, FieldTable, Nack, Return};
use tokio::sync::oneshot;

use super::broker::{Backlog, Problem};
use crate::scenario::{AmqpMessage, Pattern, Secret, Syntax};
use crate::traffic::flow::Flow;
use crate::traffic::supply::Value;

const ENDED: &str = "the connection to the broker ended";

pub struct Producer {
    connection: Connection,
    channel: Channel,
    confirms: Confirms,
    /// How many have been published. The broker numbers them in the order in which they are written.
    published: tokio::sync::Mutex<u64>,
    message: AmqpMessage,
    /// For each header, if it holds variables.
    patterns: Vec<Option<Pattern>>,
}

#[derive(Clone, Default)]
struct Confirms(Arc<Mutex<Awaited>>);

#[derive(Default)]
struct Awaited {
    by_number: BTreeMap<u64, oneshot::Sender<Result<(), Problem>>>,
    /// A message that comes back has no number, so it spoils the channel for all.
    spoiled: Option<Problem>,
}

impl Producer {
    pub async fn open(flow: &Flow, message: &AmqpMessage, address: SocketAddr) -> Result<Self, Problem> {
        let broker = &message.broker;
        let host = if address.is_ipv6() { format!("[{}]", address.ip()) } else { address.ip().to_string() };
        let (user, password) = (broker.user.as_deref(), broker.password.as_ref().map(Secret::text));
        let (user, password) = (user.unwrap_or("guest"), password.as_deref().unwrap_or("guest"));
        let mut login = OpenConnectionArguments::new(&host, address.port(), user, password);
        login.virtual_host(broker.space.as_deref().unwrap_or("/")).connection_name("draingauge");
        if let Some(tls) = &flow.tls {
            login.tls_adaptor(TlsAdaptor::new(tls.connector.clone(), tls.name.to_str().into_owned()));
        }
        let connection = Connection::open(&login).await.map_err(|error| match error {
            Error::ConnectionOpenError(_) => "the broker refused the login: check the user and virtual host in `url`",
            _ => "the broker cannot be reached, or refused the login: check `url`, its password, and `tls`",
        })?;
        let (channel, confirms) = (connection.open_channel(None).await.map_err(|_| ENDED)?, Confirms::default());
        channel.register_callback(confirms.clone()).await.map_err(|_| ENDED)?;
        channel.confirm_select(ConfirmSelectArguments::new(false)).await.map_err(|_| ENDED)?;
        let pattern = |(_, value): &(String, Secret)| Pattern::of(value.reveal(), Syntax::Text, &flow.traffic.vars);
        let patterns = message.headers.iter().map(pattern).collect::<Result<_, _>>()?;
        Ok(Self { connection, channel, confirms, published: 0.into(), message: message.clone(), patterns })
    }

    pub fn is_open(&self) -> bool {
        self.connection.is_open() && self.channel.is_open() && self.confirms.awaited().spoiled.is_none()
    }

    pub async fn submit(&self, values: &[Value], body: Vec<u8>) -> Result<(), Problem> {
        let properties = self.properties(values).ok_or("a header is too long for AMQP")?;
        let way =
            BasicPublishArguments::new(&self.message.exchange, &self.message.routing_key).mandatory(true).finish();
        let (confirm, confirmed) = oneshot::channel();
        {
            let mut published = self.published.lock().await;
            self.confirms.awaited().by_number.insert(*published + 1, confirm);
            self.channel.basic_publish(properties, body, way).await.map_err(|_| ENDED)?;
            *published += 1;
        }
        tokio::select! {
            biased;
            answer = confirmed => answer.unwrap_or_else(|_| Err(ENDED.into())),
            _ = self.connection.listen_network_io_failure() => Err(ENDED.into()),
        }
    }

    fn properties(&self, values: &[Value]) -> Option<BasicProperties> {
        let (mut properties, mut headers) = (BasicProperties::default(), FieldTable::new());
        for ((name, value), pattern) in self.message.headers.iter().zip(&self.patterns) {
            let filled = pattern.as_ref().map(|it| it.fill(|variable, column| values[variable].text(column)));
            let value = String::from_utf8_lossy(filled.as_deref().unwrap_or(value.reveal())).into_owned();
            if name.eq_ignore_ascii_case("content-type") {
                properties.with_content_type(Some(value.as_str()).filter(|it| it.len() <= u8::MAX.into())?);
            } else {
                headers.insert(name.as_str().try_into().ok()?, value.into());
            }
        }
        Some(properties.with_persistence(true).with_headers(headers).finish())
    }

    /// AMQP counts the messages that are ready, and not those that a consumer holds.
    pub async fn backlog(&self) -> Result<Backlog, Problem> {
        let declared =
            self.channel.queue_declare(QueueDeclareArguments::new(&self.message.queue).passive(true).finish());
        let (_, ready, _) = declared.await.ok().flatten().ok_or("the broker has no such queue, or does not show it")?;
        Ok(Backlog { unlisted: ready.into(), ..Backlog::default() })
    }
}

impl Confirms {
    fn awaited(&self) -> MutexGuard<'_, Awaited> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn settle(&self, number: u64, with_earlier: bool, outcome: Result<(), Problem>) {
        let awaited = &mut *self.awaited();
        let outcome = awaited.spoiled.clone().map_or(outcome, Err);
        let first = if with_earlier { 0 } else { number };
        for (_, confirm) in awaited.by_number.extract_if(first..=number, |_, _| true) {
            // A job that has timed out no longer listens.
            let _ = confirm.send(outcome.clone());
        }
    }

    fn spoil(&self, problem: Problem) {
        self.awaited().spoiled.get_or_insert(problem.clone());
        self.settle(u64::MAX, true, Err(problem));
    }
}

#[async_trait::async_trait]
impl ChannelCallback for Confirms {
    async fn close(&mut self, _: &Channel, close: CloseChannel) -> Result<(), Error> {
        self.spoil(match close.reply_code() {
            403 => "the user may not publish there".into(),
            404 => "the broker has no such exchange".into(),
            code => format!("the broker closed the channel with the code {code}"),
        });
        Ok(())
    }

    async fn cancel(&mut self, _: &Channel, _: Cancel) -> Result<(), Error> {
        Ok(())
    }

    async fn flow(&mut self, _: &Channel, active: bool) -> Result<bool, Error> {
        Ok(active)
    }

    async fn publish_ack(&mut self, _: &Channel, ack: Ack) {
        self.settle(ack.delivery_tag(), ack.mutiple(), Ok(()));
    }

    async fn publish_nack(&mut self, _: &Channel, nack: Nack) {
        self.settle(nack.delivery_tag(), nack.multiple(), Err("the broker rejected the message".into()));
    }

    async fn publish_return(&mut self, _: &Channel, _: Return, _: BasicProperties, _: Vec<u8>) {
        self.spoil("no queue took the message: check `queue`, and that the worker has declared it".into());
    }
}
