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
        queries, times = queries_for(browser, path), []
        for _ in range(RUNS):
            started = time.perf_counter()
            browser.get(path)
            times.append((time.perf_counter() - started) * 1000)
        figures[name] = queries, statistics.median(times)
    started = time.perf_counter()
    size = len(browser.get(f"/bots/{bot.id}/chats/csv/").getvalue())
    exported = time.perf_counter()
    owner.call("DELETE", f"bots/{bot.id}/")
    deleted = time.perf_counter()
    work(retries=1)
    print(f"\n{chats} chats: CSV of {size} bytes in {exported - started:.2f} s,", end=" ")
    print(f"bot deleted in {deleted - exported:.1f} s and erased in {time.perf_counter() - deleted:.0f} s")
    return figures


def test_pages_at_two_sizes(owner):
    small, large = measure(owner, 100), measure(owner, 10_000)
    print("\n| Page | Queries | 100 chats | 10,000 chats | Ratio |\n|---|--:|--:|--:|--:|")
    for name, (queries, before) in small.items():
        after = large[name][1]
        print(f"| {name} | {queries} | {before:.0f} ms | {after:.0f} ms | {after / before:.1f} |")
    assert {name: queries for name, (queries, _) in large.items()} == {n: queries for n, (queries, _) in small.items()}
