# For each scenario of scenarios/claims/, the fact that decides its claim. The input is the run's summary.json.
# `claim` is what the fact makes of the claim; `holds` is whether this run showed the fact.

def seconds: if . == null then "?" else "\(. / 10 | round / 100) s" end;
def between($low; $high): . != null and . >= $low and . <= $high;
def stop: .terminations[0];
def since_deleted($moment): if .moments[$moment] then .moments[$moment].atMs - .moments.deleted.atMs else null end;
def worst(field): [.terminations[] | field] | max;
def traffic($name): .traffic[] | select(.name == $name);
def lost: "\(.judged.failed) of \(.judged.scheduled) requests lost";
def exit_code: .containers[0].exitCode;
def ending: "exit \(exit_code) after \(.terminationTimeMs | seconds)";

# The server's own record, and not draingauge's estimate, which assumes the very rules under test.
def logged_signal: if .moments.signal.source == "log" then since_deleted("signal") else null end;
def signal: "SIGTERM after \(logged_signal | seconds)";

def fact($claim; $holds; $measured): {$claim, $holds, $measured};

if $name == "no-hook-needed" or $name == "long-grace-is-enough" then
  fact(false; .judged.failed > 0 and worst(since_deleted("lastRouted") - since_deleted("listenerClosed")) > 0;
    "\(lost); routed for up to \(worst(.routingLagMs) | seconds) after deletion")
elif $name == "hook-adds-to-grace" then
  stop | fact(false; exit_code == 137 and (.terminationTimeMs | between(6500; 9500)); "\(signal), \(ending)")
elif $name == "long-hook-skips-sigterm" then
  stop | fact(false; (logged_signal | between(3500; 5500)) and exit_code == 137; "\(signal), \(ending)")
elif $name == "failed-hook-is-retried" then
  stop | fact(false; (logged_signal | between(0; 2000)) and .containers[0].hookFailure != null; signal)
elif $name == "httpget-can-post" then
  stop | (.containers[0].hookFailure == null) as $silent
  | fact(false; (logged_signal | between(0; 2000)) and $silent;
    "\(signal), with \(if $silent then "no" else "a" end) FailedPreStopHook event")
elif $name == "killing-means-sigkill" then
  stop | fact(false; .moments.stopping.source == "event" and exit_code == 0;
    "Killing after \(since_deleted("stopping") | seconds), \(ending)")
elif $name == "sleep-protects-everyone" then
  [traffic("fresh", "pooled", "http2").requests.failed, traffic("websocket").streams.cut]
  | fact(false; .[0] == 0 and (.[1:] | min > 0);
    "lost \(.[0]) fresh, \(.[1]) pooled and \(.[2]) HTTP/2 requests; \(.[3]) WebSockets cut")
elif $name == "unready-hook-is-sooner" then
  worst(since_deleted("unready")) as $unready
  | fact(false; $unready | between(0; 1000);
    "endpoint unready within \($unready | seconds), routing over within \(worst(.routingLagMs) | seconds)")
elif $name == "503-is-clean" then
  (traffic("fresh").outcomes.status // 0) as $rejected
  | fact(false; $rejected > 0; "\($rejected) of \(.judged.scheduled) requests got 503")
elif $name == "drain-force-skips-grace" then
  stop | fact(false; (logged_signal | between(3500; 6000)) and exit_code == 0; "\(signal), \(ending)")
elif $name == "budget-protects-rollout" then
  [.terminations[].moments.deleted.atMs] as $deleted
  | (($deleted | max) - ($deleted | min)) as $apart
  | fact(false; ($deleted | length) == 2 and $apart < 1000 and .judged.failed > 0;
    "\($deleted | length) pods deleted within \($apart | seconds); \(lost)")
elif $name == "terminating-gets-nothing-new" then
  fact(false; stop.routingLagMs > 3500; "routed for \(stop.routingLagMs | seconds) after deletion; \(lost)")
elif $name == "ttl-ends-connections" then
  traffic("websocket") as $sockets | stop
  | fact(false; .streams.goodbye > 0 and $sockets.streams.cut == 0 and (.routingLagMs | between(0; 34000));
    "last new connection after \(.routingLagMs | seconds); \(.streams.goodbye) WebSockets stayed until the server closed them after \(.hookTimeMs | seconds)")
elif $name == "pid1-without-handler" or $name == "pid1-shell" then
  stop | fact(true; exit_code == 137 and .terminationTimeMs > 5500; ending)
elif $name == "pid1-exec" then
  stop | fact(true; exit_code == 0 and .terminationTimeMs < 5500; ending)
elif $name == "grace-below-hook-plus-request" then
  fact(true; .judged.failed > 0 and (stop | exit_code) == 137; "\(lost), \(stop | ending)")
elif $name == "grace-above-hook-plus-request" then
  fact(true; .verdict == "pass"; "\(lost), \(stop | ending)")
else
  error("scripts/claims.jq has no fact for \($name)")
end
