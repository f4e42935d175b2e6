//! The words that `check` and `init` share. Values stay text: the scenario's reader is the one judge of them.

#[derive(Debug, clap::Args)]
pub struct Words {
    /// The workload, as deployment/web, deploy/web, sts/db, ds/edge or rollouts.argoproj.io/web
    #[arg(value_name = "WORKLOAD", num_args = 1..=2, conflicts_with = "command")]
    pub workload: Vec<String>,
    /// A program to run on the local stage, with no cluster. A server must listen on $PORT
    #[arg(last = true)]
    pub command: Vec<String>,
    /// Manifests to apply in a namespace of the run's own: a file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", conflicts_with = "command")]
    pub manifests: Vec<String>,
    /// The namespace in which the workload already runs
    #[arg(short, long, value_name = "NAME", conflicts_with = "command")]
    pub namespace: Option<String>,
    /// Replace the hook: 2s, none, "exec COMMAND" or "httpGet :PORT/PATH"
    #[arg(long, value_name = "HOOK")]
    pub pre_stop: Option<String>,
    /// Replace the grace period
    #[arg(long, value_name = "TIME")]
    pub grace: Option<String>,
    /// How long new connections still reach a stopping pod: 10s, or gke, gcp-lb, aws-alb or aws-nlb [default: 1s]
    #[arg(long, value_name = "LAG")]
    pub routing_lag: Option<String>,
    /// How pods are stopped: rollout, delete, evict, drain, await, "delete 2" or "scale 1". May be repeated [default: rollout]
    #[arg(long, value_name = "STEP", visible_alias = "step")]
    pub disruption: Vec<String>,
    /// What must hold, as "p99 < 300ms". Without a filter, it replaces a default gate on its measure. May be repeated
    #[arg(long)]
    pub gate: Vec<String>,
    /// Coverage without which the run is inconclusive: routing, inFlight, keepalive, streams
    #[arg(long, value_name = "COVERAGE", value_delimiter = ',')]
    pub require: Vec<String>,
    /// How long a pod may take to turn ready
    #[arg(long, value_name = "TIME")]
    pub ready_timeout: Option<String>,
    /// For `init` to fill in: `check` has this flag with those of every run.
    #[arg(skip)]
    pub no_hold: bool,
    #[command(flatten)]
    pub deploy: super::deploy::DeployWords,
    #[command(flatten)]
    pub traffic: TrafficWords,
    #[command(flatten)]
    pub local: LocalWords,
    #[command(flatten)]
    pub cluster: ClusterWords,
}

impl Words {
    pub fn names_a_target(&self) -> bool {
        let installs = !self.manifests.is_empty() || self.deploy.chart.is_some() || !self.deploy.image.is_empty();
        installs || !self.workload.is_empty() || !self.command.is_empty()
    }
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Traffic")]
pub struct TrafficWords {
    /// Send nothing, and judge only how the pods stop [default for a worker with no Service or port]
    #[arg(long)]
    pub no_traffic: bool,
    /// The path to request [default: the readiness probe's, and /]
    #[arg(long)]
    pub path: Option<String>,
    /// Also keep slow requests open to this path, with one in flight at each SIGTERM
    #[arg(long, value_name = "PATH", visible_alias = "slow")]
    pub slow_path: Option<String>,
    /// Also keep WebSockets open to this path
    #[arg(long, value_name = "PATH", visible_alias = "ws")]
    pub websocket: Option<String>,
    /// Also keep server-sent event streams open to this path
    #[arg(long, value_name = "PATH")]
    pub sse: Option<String>,
    /// Send unary gRPC calls in place of HTTP, to /package.Service/Method [default: the health check]
    #[arg(long, value_name = "METHOD", num_args = 0..=1, conflicts_with_all = ["path", "protocol"])]
    pub grpc: Option<Option<String>>,
    /// Also keep gRPC streams open to /package.Service/Method
    #[arg(long, value_name = "METHOD")]
    pub grpc_stream: Option<String>,
    /// The .proto file that defines a gRPC --body
    #[arg(long, value_name = "FILE")]
    pub proto: Vec<String>,
    /// http1, http2, grpc, grpc-stream, websocket, sse or tcp [default: what the Service's port declares, or http1]
    #[arg(long)]
    pub protocol: Option<String>,
    /// The HTTP method [default: GET, or POST with a body]
    #[arg(short = 'X', long)]
    pub method: Option<String>,
    /// A header, as "Name: value". May be repeated
    #[arg(short = 'H', long)]
    pub header: Vec<String>,
    /// A header whose value is in the environment, and so in no process list
    #[arg(long, value_name = "NAME=VARIABLE")]
    pub header_env: Vec<String>,
    /// The body or message, or @FILE
    #[arg(short = 'd', long, visible_alias = "data")]
    pub body: Option<String>,
    /// The codes that count as success, as 2xx,404
    #[arg(long, value_name = "CODES")]
    pub expect: Option<String>,
    /// Text that the body of each answer must hold
    #[arg(long, value_name = "TEXT")]
    pub expect_body: Option<String>,
    /// For `init --from-curl` to fill in: keys of the call that are YAML already. Of two with one name, the last counts.
    #[arg(skip)]
    pub spelled: Vec<(&'static str, String)>,
    /// Requests a second, four fifths of them on fresh connections [default: 125]
    #[arg(long)]
    pub rate: Option<String>,
    /// How many slow requests, or streams of each kind, are kept open [default: 10]
    #[arg(long, value_name = "N")]
    pub streams: Option<String>,
    /// How long a request may take [default: 30s]
    #[arg(long, value_name = "TIME")]
    pub request_timeout: Option<String>,
    /// service, headless, endpoints, nodeport, ingress, or the URL of a load balancer [default: service]
    #[arg(long)]
    pub route: Option<String>,
    /// Use TLS, trusting the usual roots
    #[arg(long)]
    pub tls: bool,
    /// Use TLS, trusting this PEM file
    #[arg(long, value_name = "FILE", conflicts_with = "insecure")]
    pub ca: Option<String>,
    /// Use TLS, and accept any certificate
    #[arg(long)]
    pub insecure: bool,
    /// Use TLS, with this name in place of the host's
    #[arg(long, value_name = "NAME")]
    pub server_name: Option<String>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Local stage (with -- COMMAND)")]
pub struct LocalWords {
    /// How many copies run, of an --image too [default: 2]
    #[arg(long, value_name = "N")]
    pub replicas: Option<String>,
    /// The path of an HTTP readiness probe, of an --image too [default: ready once it accepts a connection]
    #[arg(long, value_name = "PATH")]
    pub ready: Option<String>,
    /// For a worker with no port: text that it prints once it is up
    #[arg(long, value_name = "TEXT", conflicts_with = "ready")]
    pub ready_log: Option<String>,
    /// The signal that stops the program [default: TERM]
    #[arg(long, value_name = "SIGNAL")]
    pub stop_signal: Option<String>,
    /// Run the program as PID 1, as a container does (Linux only)
    #[arg(long)]
    pub pid1: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterWords {
    /// The Service, if several select the workload
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    pub service: Option<String>,
    /// The Service's port, by number or name, if it has several. For an --image, the port that it listens on
    #[arg(long, conflicts_with = "command")]
    pub port: Option<String>,
    /// The container that gets --pre-stop [default: the one behind the port]
    #[arg(short, long, value_name = "NAME", conflicts_with = "command")]
    pub container: Option<String>,
    /// Drop the namespace that the manifests name, instead of refusing them
    #[arg(long, conflicts_with = "command")]
    pub ignore_namespace: bool,
    /// For `init` to fill in: `check` has this flag with those of every run.
    #[arg(skip)]
    pub agent_image: Option<String>,
    /// host or pod [default: host on kind, otherwise pod]
    #[arg(long, value_name = "NETWORK", conflicts_with = "command")]
    pub agent_network: Option<String>,
}
