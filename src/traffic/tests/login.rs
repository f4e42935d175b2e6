use super::vars::{Heard, group, grpc_mirror, http1, response};
use super::*;
use crate::model::Outcome;

const BEARER: &str = "rate: 100, headers: {authorization: 'Bearer {{token}}', host: shop.test}";

/// `login` and `is_valid` go by how many logins came before the one in question.
async fn shop(login: fn(usize, &str) -> Option<String>, is_valid: fn(usize) -> bool) -> (SocketAddr, Heard) {
    let (logins, count) = (Heard::default(), Arc::new(AtomicUsize::new(0)));
    let log = logins.clone();
    let pod = http1(move |request| {
        if request.contains(" /login ") {
            log.add(request);
            let number = count.fetch_add(1, Ordering::SeqCst);
            return login(number, &format!("key{number}"));
        }
        let number = request.lines().find_map(|line| line.strip_prefix("authorization: Bearer key")?.parse().ok());
        response(if number.is_some_and(is_valid) { 200 } else { 401 }, "", "")
    });
    (pod.await, logins)
}

fn issue(token: &str) -> Option<String> {
    let headers = format!("x-token: {token}\r\nset-cookie: sid={token}; Path=/\r\n");
    response(200, &headers, &format!(r#"{{"token": "{token}"}}"#))
}

fn logging_in(keys: &str) -> Traffic {
    group(&format!("user: {{csv: users.csv}}, token: {{login: {{path: /login, {keys}}}}}"), BEARER)
}

fn failure(seen: &Seen) -> Option<&str> {
    seen.events
        .iter()
        .find_map(|event| if let Happening::LoginFailed { reason, .. } = event { Some(&**reason) } else { None })
}

#[tokio::test]
async fn a_token_is_fetched_first_from_any_of_its_places_and_the_login_is_not_recorded() {
    for take in ["json: /token", "header: X-Token", "cookie: sid"] {
        let (pod, logins) = shop(|_, token| issue(token), |_| true).await;
        let seen = requests(logging_in(&format!("take: {{{take}}}, body: '{{{{user.city}}}}'")), pod, 3).await;
        assert!(
            seen.requests.iter().all(|request| request.outcome == Outcome::Ok && request.traffic == 0),
            "{seen:#?}"
        );
        assert_eq!(seen.connections.len(), seen.requests.len());
        assert!(seen.events.contains(&Happening::Secret("key0".into())));
        let login = logins.all().remove(0);
        assert!(login.starts_with("POST") && login.contains("host: shop.test") && login.ends_with("Köln"), "{login}");
    }
}

#[tokio::test]
async fn a_renewal_outlasts_pods_that_fail_hang_up_and_fall_silent() {
    let login = |number, token: &str| match number {
        1 => response(503, "", ""),
        2 => Some(String::new()),
        3 => None,
        4 => response(200, "", ""),
        _ => issue(token),
    };
    let (pod, _) = shop(login, |_| true).await;
    let mut run = Run::start(logging_in("take: {json: /token}, every: 200ms"), &[pod]);
    run.until(|seen| seen.events.contains(&Happening::Secret("key6".into()))).await;
    assert!(run.seen.requests.iter().all(|request| request.outcome == Outcome::Ok), "{:#?}", run.seen);
    assert_eq!(failure(&run.end(Command::Abort).await), None);
}

#[tokio::test]
async fn a_token_is_renewed_by_the_life_that_its_answer_states() {
    let login = |_, token: &str| response(200, "", &format!(r#"{{"token": "{token}", "expires_in": 0.2}}"#));
    let (pod, _) = shop(login, |_| true).await;
    let mut run = Run::start(logging_in("take: {json: /token}, every: 1h"), &[pod]);
    run.until(|seen| seen.events.contains(&Happening::Secret("key2".into()))).await;
    assert_eq!(failure(&run.stop().await), None);
}

#[tokio::test]
async fn a_first_login_that_is_denied_is_tried_once_and_nothing_is_sent() {
    let (pod, logins) = shop(|_, _| response(403, "", ""), |_| true).await;
    let mut run = Run::start(logging_in("take: {json: /token}"), &[pod]);
    run.until(|seen| seen.late.len() >= 3).await;
    let seen = run.stop().await;
    assert_eq!((failure(&seen), logins.all().len(), seen.requests.len()), (Some("HTTP 403"), 1, 0));
}

#[tokio::test]
async fn a_refused_token_is_the_targets_loss_unless_its_renewal_had_failed() {
    let (pod, _) =
        shop(|number, token| if number == 0 { issue(token) } else { response(500, "", "") }, |_| false).await;
    let mut run = Run::start(logging_in("take: {json: /token}, every: 1h"), &[pod]);
    run.until(|seen| seen.requests.last().is_some_and(|request| request.outcome == Outcome::Unsent)).await;
    let seen = run.stop().await;
    assert_eq!((seen.requests[0].outcome, failure(&seen)), (Outcome::Status, Some("HTTP 500")));
}

#[tokio::test]
async fn a_grpc_call_can_be_the_login() {
    let pod = serve(async |socket, _| grpc_mirror(socket).await).await;
    let call = "protocol: grpc, path: /Shop/Place, proto: shop.proto";
    let vars = format!("token: {{login: {{{call}, message: {{userName: key0}}, take: {{json: /user_name}}}}}}");
    let traffic = group(&vars, &format!("{call}, message: {{userName: '{{{{token}}}}'}}, expectBody: key0"));
    assert_eq!(first_request(traffic, pod).await.outcome, Outcome::Ok);
}
