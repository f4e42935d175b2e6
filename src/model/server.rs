//! The programs that advice knows by name. No cause rests on which server a pod runs.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};

use super::shell::{basename, statements_of};

/// Where several are found, the earlier is the one whose settings decide how the pod stops.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumIter)]
#[serde(rename_all = "camelCase")]
pub enum Server {
    #[strum(to_string = "pm2")]
    Pm2,
    #[strum(to_string = "PHP-FPM")]
    PhpFpm,
    #[strum(to_string = "uWSGI")]
    Uwsgi,
    #[strum(to_string = "gunicorn")]
    Gunicorn,
    #[strum(to_string = "uvicorn")]
    Uvicorn,
    Puma,
    #[strum(to_string = "NestJS")]
    Nest,
    Fastify,
    #[strum(to_string = "Spring Boot")]
    SpringBoot,
    Tomcat,
    #[strum(to_string = "nginx")]
    Nginx,
    #[strum(to_string = "HAProxy")]
    Haproxy,
    Apache,
    Go,
    Node,
}

impl Server {
    /// Of its programs, its images and its `Server` header.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Pm2 => &["pm2"],
            Self::PhpFpm => &["php-fpm"],
            Self::Uwsgi => &["uwsgi"],
            Self::Gunicorn => &["gunicorn"],
            Self::Uvicorn => &["uvicorn"],
            Self::Puma => &["puma"],
            Self::Nest => &["nest"],
            Self::Fastify => &["fastify"],
            Self::SpringBoot => &["org.springframework.boot", "spring-boot"],
            Self::Tomcat => &["tomcat", "catalina", "org.apache.catalina", "apache-coyote"],
            Self::Nginx => &["nginx", "openresty"],
            Self::Haproxy => &["haproxy"],
            Self::Apache => &["apache", "apachectl", "httpd"],
            Self::Go => &["go", "golang"],
            Self::Node => &["node", "nodejs", "npm", "npx", "yarn", "pnpm"],
        }
    }

    /// A version or a suffix may follow, as in `php-fpm8.2` and `pm2-runtime`.
    fn named(word: &str) -> Option<Self> {
        let word = word.to_ascii_lowercase();
        let is_it = |name: &&str| word.strip_prefix(name).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
        Self::iter().find(|server| server.names().iter().any(is_it))
    }

    pub fn of_header(value: &str) -> Option<Self> {
        Self::named(value)
    }

    pub fn of_image(image: &str) -> Option<Self> {
        let (name, tag) = basename(image).split_once(':').unwrap_or((basename(image), ""));
        match name {
            "php" => tag.contains("fpm").then_some(Self::PhpFpm),
            // A team's own `go-shop` or `node-api` says nothing certain, and `nginx-exporter` is no nginx.
            _ => Self::iter().find(|server| server.names().contains(&name.trim_end_matches("-unprivileged"))),
        }
    }

    /// An interpreter's arguments name its server, as in `python -m uvicorn` and `bundle exec puma`.
    pub fn of_command(command: &[&str]) -> Vec<Self> {
        let in_statement = |words: Vec<String>| {
            let names = words.into_iter().filter(|word| word != "exec" && !word.contains(['=', '(']));
            let found = names.enumerate().filter_map(|(at, word)| Some((at, Self::named(basename(&word))?)));
            found.filter(|(at, server)| *at == 0 || *server != Self::Go).map(|(_, server)| server)
        };
        statements_of(command).into_iter().flat_map(|statement| in_statement(statement.words)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Server::*;
    use super::*;

    #[test]
    fn a_server_is_known_by_its_command_its_image_or_its_header() {
        let of = |command: &[&str]| Server::of_command(command).into_iter().min();
        assert_eq!(of(&["python3", "-m", "gunicorn", "-k", "uvicorn.workers.UvicornWorker"]), Some(Gunicorn));
        assert_eq!(of(&["sh", "-c", "nginx & exec /usr/sbin/php-fpm8.2 -F"]), Some(PhpFpm));
        assert_eq!(of(&["node", "/usr/bin/pm2-runtime", "app.js"]), Some(Pm2));
        assert_eq!(of(&["./google-ads", "nodes.txt", "go"]), None);
        assert_eq!(Server::of_image("registry.example:5000/library/php:8.3-fpm"), Some(PhpFpm));
        assert_eq!(["nginx:1.27", "nginx-exporter:1"].map(Server::of_image), [Some(Nginx), None]);
        assert_eq!(
            ["Apache/2.4", "Apache-Coyote/1.1", "Google"].map(Server::of_header),
            [Some(Apache), Some(Tomcat), None]
        );
    }
}
