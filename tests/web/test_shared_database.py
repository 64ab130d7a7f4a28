from concurrent.futures import ThreadPoolExecutor

from support.console import signed_in, submit, visitor
from support.held_mail import link_to, make_hold, states
from support.postgresql import PostgreSQL

from sekisho.store import throttle


def test_nodes_share_sessions_and_the_throttle_and_fail_quietly(make_site):
    with PostgreSQL() as server:
        database = server.new_database()
        one, other = make_site(database=database), make_site(database=database)
        hold = make_hold(one)
        link = link_to(one, hold)
        client = visitor(other, cookies=dict(signed_in(one).cookies))
        for path in ("/overview", "/monitor", "/audit", "/audit.csv", "/queue", link):
            assert client.get(path, follow_redirects=False).status_code == 200
        submit(client, "/queue", decision="cancel", hold=hold.id)
        assert states(one, hold) == ["cancelled"]

        with ThreadPoolExecutor(8) as pool:
            admitted = sum(pool.map(lambda node: throttle.admit(node, "admin", "guesser"), [one, other] * 8))
        assert admitted == throttle.PER_NAME_AND_CLIENT

        server.stop()
        answers = [client.get(path) for path in (link, "/queue", "/login")]
        server.start()
        assert [answer.status_code for answer in answers] == [503] * 3
        assert not any("postgresql" in answer.text for answer in answers)
        assert client.get("/queue").status_code == 200
