"""Every page's time at 10,000 chats and 1,000,000 messages, against a hundredth of that.

Run it with `./dev test tests/benchmarks/admin_pages.py -s`. It prints a table, and asserts nothing about time.
"""

import statistics
import time

from django import db

from tests.routes.crowd import crowded_bot, pages_of, queries_for
from tests.support import work

RUNS = 15


def measure(owner, chats):
    bot = crowded_bot(owner, chats=chats, messages=100)
    with db.connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # As autovacuum would have by the time that a bot grew this large.
    browser, figures = owner.browser(), {}
    for name, path in pages_of(bot).items():
        queries = queries_for(browser, path)
        figures[name] = queries, 1000 * statistics.median(seconds(browser.get, path) for _ in range(RUNS))
    export = seconds(lambda: browser.get(f"/bots/{bot.id}/chats/csv/").getvalue())
    print(f"\nThe CSV of {chats} chats: {export:.2f} s")
    return bot, figures


def delete(bot):
    request = seconds(bot.owner.call, "DELETE", f"bots/{bot.id}/")
    print(f"Deleting the bot: {request:.1f} s, then {seconds(lambda: work(retries=1)):.0f} s in the background")


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def test_pages_at_two_sizes(owner):
    bot, small = measure(owner, 100)
    delete(bot)
    bot, large = measure(owner, 10_000)
    print("\n| Page | Queries | 100 chats | 10,000 chats | Ratio |\n|---|--:|--:|--:|--:|")
    for name, (queries, before) in small.items():
        after = large[name][1]
        print(f"| {name} | {queries} | {before:.0f} ms | {after:.0f} ms | {after / before:.1f} |", flush=True)
    delete(bot)
    assert {name: queries for name, (queries, _) in large.items()} == {n: queries for n, (queries, _) in small.items()}
