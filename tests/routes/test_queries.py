from tests.routes.crowd import crowded_bot, pages_of, queries_for


def test_every_page_takes_as_many_queries_for_a_crowd_as_for_a_few(owner, stranger):
    counts = []
    for who, chats, messages in ((owner, 12, 20), (stranger, 130, 200)):
        browser, pages = who.browser(), pages_of(crowded_bot(who, chats=chats, messages=messages))
        counts.append({name: queries_for(browser, path) for name, path in pages.items()})
    assert counts[0] == counts[1]
