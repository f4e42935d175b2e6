use super::Folder;
use crate::scenario::traffic::unknown_names;

const START: &str = "target: deploy/web\nvars: {n: sequence, user: {csv: users.csv}}\n";

#[test]
fn a_variable_or_a_body_check_that_cannot_work_is_refused_with_the_fix() {
    let folder = Folder::new();
    let place = "protocol: grpc, path: /shop.Orders/Place";
    for (traffic, told) in [
        ("path: '/{{user.nmae}}'", "did you mean `name`?"),
        ("body: '{{n.id}}'", "only a `csv` variable has columns"),
        ("headers: {Host: '{{user.name}}'}", "`Host` takes no variable"),
        (&format!("{place}, proto: shop.proto, message: {{unitCount: '{{{{n}}}}'}}"), "as `{sequence: 1}`"),
        (&format!("{place}, proto: shop.proto, message: {{unitCount: '{{{{user.count}}}}'}}"), "in request 2"),
        (&format!("{place}, body: '{{{{n}}}}'"), "already encoded takes no variable"),
        (&format!("{place}, expectBody: {{json: {{/item: a}}}}"), "add `proto: FILE`"),
        ("expectBody: {}", "this checks nothing"),
        ("expectBody: ''", "every body holds this"),
        ("expectBody: {matches: '('}", "not a regular expression (unclosed group)"),
        ("expectBody: {matches: '{{n}}'}", "`matches` takes no variable"),
        ("expectBody: {json: {'$.items[0].id': 1}}", "write `/items/0/id`"),
        ("expectBody: a, method: HEAD", "has no body"),
        ("expectBody: a, headers: {Accept-Encoding: gzip}", "a compressed body"),
        ("expectBody: a, protocol: websocket", "does not fit websocket traffic"),
    ] {
        let error = folder.error(&format!("{START}traffic: [{{{traffic}}}]"));
        assert!(error.contains(told), "{traffic}\n{error}");
    }
    for (vars, told) in [
        ("a: sequnce", "did you mean `sequence`?"),
        ("a: SECRET", "this is no kind of variable"),
        ("a.b: uuid", "a variable's name has"),
        ("a: {random: [9, 1]}", "the least and the greatest"),
        ("a: {csv: absent.csv}", "cannot read absent.csv"),
        ("a: {login: {path: /login, body: {password: SECRET}}}", "needs `take`"),
        ("a: {login: {take: {json: /t}, header: 'Authorization: SECRET'}}", "did you mean `headers`?"),
        ("a: {login: {take: {json: /t}}}", "needs `path`"),
        ("a: {login: {take: {json: /t}, url: 'ws://a/'}}", "a login is one request"),
    ] {
        let error = folder.error(&format!("target: deploy/web\nvars: {{{vars}}}"));
        assert!(error.contains(told) && !error.contains("SECRET"), "{vars}\n{error}");
    }
}

#[test]
fn a_name_that_is_no_variable_gets_a_warning_wherever_it_stands() {
    let traffic = "traffic: [{path: '/{{uuid}}/{{n}}', headers: {a: '{{usr.name}}'}, body: {b: '{{ id }}'}}]";
    let scenario = Folder::new().parse(&format!("{START}{traffic}")).unwrap();
    let warnings = unknown_names(&scenario.traffic, &scenario.vars);
    let [id, user, uuid] = warnings.try_into().unwrap();
    assert!(id.starts_with("`{{id}}` names no variable, so it is sent as it is."), "{id}");
    assert!(user.ends_with("Did you mean `user` of `vars`?") && uuid.ends_with("as `vars: {uuid: uuid}`"));
}
