run ->(_request) { [200, { "content-length" => "3" }, ["ok\n"]] }
