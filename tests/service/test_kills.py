from kills import Clients, check_aftermath, kill_under_load, time_hosts_while_stopped


def test_kills_under_load_lose_nothing(daemon):
    clients = Clients(daemon.use_real_worker().start())
    kill_under_load(clients, 10)
    assert clients.tally.acknowledged and clients.tally.unanswered
    check_aftermath(clients)


def test_a_stopped_daemon_holds_up_no_host(daemon):
    clients = Clients(daemon.use_real_worker().start())
    time_hosts_while_stopped(clients, 3)
    assert clients.tally.artifacts[:3] == ["pending"] * 3
