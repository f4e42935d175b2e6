//! The options of curl that shape a request, and those that can be passed over.

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches};

use crate::model::suggest::quoted;

#[derive(clap::Parser)]
#[command(name = "curl", disable_help_flag = true, args_override_self = true)]
pub struct Options {
    pub address: Option<String>,
    #[arg(long)]
    pub url: Option<String>,
    #[arg(short = 'X', long)]
    pub request: Option<String>,
    #[arg(short = 'I', long)]
    pub head: bool,
    #[arg(short = 'G', long)]
    pub get: bool,
    #[arg(short = 'H', long)]
    pub header: Vec<String>,
    #[arg(short = 'b', long)]
    pub cookie: Option<String>,
    #[arg(short = 'A', long)]
    pub user_agent: Option<String>,
    #[arg(short = 'e', long)]
    pub referer: Option<String>,
    #[arg(short, long)]
    pub user: Option<String>,
    #[arg(long)]
    pub oauth2_bearer: Option<String>,
    #[arg(short, long, aliases = ["data-binary", "data-ascii"], allow_hyphen_values = true)]
    pub data: Vec<String>,
    #[arg(long, allow_hyphen_values = true)]
    pub data_raw: Vec<String>,
    #[arg(long, allow_hyphen_values = true)]
    pub data_urlencode: Vec<String>,
    #[arg(long, allow_hyphen_values = true)]
    pub json: Option<String>,
    #[arg(short = 'k', long)]
    pub insecure: bool,
    #[arg(long)]
    pub http2_prior_knowledge: bool,
}

/// Each with its letter, and whether it takes a value.
const PASSED_OVER: [(&str, Option<char>, bool); 18] = [
    ("compressed", None, false),
    ("connect-timeout", None, true),
    ("cookie-jar", Some('c'), true),
    ("fail", Some('f'), false),
    ("fail-with-body", None, false),
    ("globoff", Some('g'), false),
    ("http1.1", None, false),
    ("http2", None, false),
    ("include", Some('i'), false),
    ("location", Some('L'), false),
    ("max-time", Some('m'), true),
    ("no-buffer", Some('N'), false),
    ("output", Some('o'), true),
    ("path-as-is", None, false),
    ("show-error", Some('S'), false),
    ("silent", Some('s'), false),
    ("verbose", Some('v'), false),
    ("write-out", Some('w'), true),
];

/// clap's own messages repeat values, which may be credentials.
pub fn parse(words: &[String]) -> Result<Options, String> {
    if !words.first().is_some_and(|program| program.trim_end_matches(".exe").ends_with("curl")) {
        return Err("this does not start with `curl`; in the browser, choose \"Copy as cURL\"".into());
    }
    let passed_over = PASSED_OVER.map(|(name, letter, has_value)| {
        Arg::new(name).long(name).short(letter).action(if has_value { ArgAction::Set } else { ArgAction::SetTrue })
    });
    let matches = Options::command().args(passed_over).try_get_matches_from(words);
    matches.and_then(|matches| Options::from_arg_matches(&matches)).map_err(|error| {
        let word = error.get(ContextKind::InvalidArg).map(ToString::to_string).filter(|word| word.starts_with('-'));
        match (word.as_deref().and_then(|word| word.split([' ', '=']).next()), error.kind()) {
            (Some("-F" | "--form"), _) => {
                "a form with parts cannot be built; give its bytes as `--data-binary @FILE`".into()
            }
            (Some(option), ErrorKind::UnknownArgument) => {
                format!("curl's {} is not supported; leave it out", quoted(option))
            }
            (Some(option), _) => format!("curl's {} needs one value", quoted(option)),
            (None, _) => "this has more than one URL; give one command, with its quotes".into(),
        }
    })
}
