//! What a scenario holds that must not be shown, wherever it turns up again.

use std::borrow::Cow;

use super::{Action, Rollout, Route, Scenario, Secret, Target};
use crate::redact::{self, Secrets};

/// They describe a request, and prove nothing of its sender.
const OPEN_HEADERS: [&str; 8] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "connection",
    "content-type",
    "host",
    "user-agent",
];

impl Secret {
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.reveal())
    }

    /// Whether it stands in the scenario itself, and not in a variable or a file.
    pub(super) fn is_typed(&self) -> bool {
        self.written().is_string()
    }
}

impl Scenario {
    /// Tells the redactor of the scenario's secrets, and of those in the environment, which its programs inherit.
    pub fn learn_secrets(&self) {
        let mut secrets = self.secrets();
        for (name, value) in std::env::vars_os() {
            secrets.inherited(&name.to_string_lossy(), &value.to_string_lossy());
        }
        redact::learn(secrets);
    }

    pub(super) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        match &self.target {
            Target::None => {}
            Target::Cluster(cluster) => {
                let manifests = cluster.manifests.iter().map(|manifest| &manifest.object);
                manifests.chain(&cluster.patch).for_each(|object| secrets.object(object));
                cluster.pre_stop.iter().for_each(|hook| secrets.hook(hook));
            }
            Target::Local(local) => {
                secrets.command(&local.command);
                secrets.hook(&local.pre_stop);
                local.ready.iter().for_each(|path| secrets.url(path));
                for (name, value) in &local.env {
                    secrets.named(name, &value.text());
                    if !value.is_typed() {
                        secrets.value(&value.text());
                    }
                }
            }
        }
        for traffic in &self.traffic {
            request(&mut secrets, &traffic.path, &traffic.headers, traffic.body.as_ref());
            if let Route::Url { source: Some(url), .. } = &traffic.route {
                secrets.url(&url.text());
            }
            traffic.tls.iter().flat_map(|tls| &tls.key).for_each(|key| secrets.value(&key.text()));
        }
        for step in &self.steps {
            match &step.action {
                Action::Exec { command, .. } => secrets.command(command),
                Action::Http { url, headers, body, .. } => request(&mut secrets, url, headers, body.as_ref()),
                Action::Rollout(Rollout::Patch(patch)) => secrets.object(patch),
                Action::Rollout(Rollout::Restart | Rollout::Image { .. } | Rollout::Undo)
                | Action::Wait(_)
                | Action::Delete { .. }
                | Action::Evict { .. }
                | Action::Drain { .. }
                | Action::Scale { .. } => {}
            }
        }
        secrets
    }
}

fn request(secrets: &mut Secrets, url: &Secret, headers: &[(String, Secret)], body: Option<&Secret>) {
    match url.is_typed() {
        true => secrets.query(&url.text()),
        false => secrets.url(&url.text()),
    }
    for (name, value) in headers.iter().filter(|(name, _)| !OPEN_HEADERS.contains(&&*name.to_lowercase())) {
        secrets.named(name, &value.text());
        secrets.value(&value.text());
    }
    body.iter().for_each(|body| secrets.value(&body.text()));
}
