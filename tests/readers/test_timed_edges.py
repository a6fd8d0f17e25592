"""Timestamped edges as other tools write them."""

import io
import json

import openpyxl
import pytest

from ood_core.errors import LensError
from ood_core.readers.timed_edges import read_events

HEADER = "source,target,time"
MONTHS = [1606780800, 1609459200, 1612137600]  # December 2020 to February 2021
RECORDS = [{"source": u, "target": v, "time": t} for u, v, t in zip("abc", "bca", MONTHS, strict=True)]


def table(header, times, row="{u},{v},{t}"):
    rows = (row.format(u=u, v=v, t=t) for u, v, t in zip("abc", "bca", times, strict=True))
    return "\n".join([header, *rows]).encode()


def on_a_later_sheet():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["About this export"])
    sheet = book.create_sheet()
    for row in [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]:
        sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        table(HEADER, ["12.2020", "01.2021", "02.2021"]),
        table(HEADER, ["202012010000", "202101010000", "202102010000"]),
        table("source,target,year,month,day", ["2020,12,1", "2021,1,1", "2021,2,1"]),
        table("source target time", ["2020-12-01", "2021-01-01", "2021-02-01"], "{u} {v} {t} 00:00:00"),
        table("id,person,friend,time", MONTHS, "{t},{u},{v},{t}"),
        table("date,sender,subject,recipient", MONTHS, "{t},{u},hello,{v}"),
        table("u,v,start,end", MONTHS, "{u},{v},{t},1700000000"),
        json.dumps({"nodes": [], "links": RECORDS}).encode(),
        "\n".join(map(json.dumps, RECORDS)).encode(),
        on_a_later_sheet(),
    ],
    ids=range(10),
)
def test_each_layout_gives_the_same_events(content):
    events = read_events("events", content)
    assert (events.ids, events.pairs.tolist()) == (list("abc"), [[0, 1], [1, 2], [2, 0]])
    assert events.dated and events.times.tolist() == MONTHS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table(HEADER, ["Dec-20", "Jan-21", "Feb-21"]), r"'Dec-20' \(line 2\) is not a date"),
        (table(HEADER, ["20-01-05", "20-01-06", "20-02-04"]), "year first or year last"),
        (table("source,target,weight", [1, 5, 2]), "no column of times"),
        (table("name,smiles,date", MONTHS), "holds molecules"),
        (b'<?xml version="1.0"?><graphml/>', "no list of events"),
    ],
    ids=range(5),
)
def test_doubtful_times_are_refused(content, message):
    with pytest.raises(LensError, match=message):
        read_events("events", content)


def test_times_of_day_do_not_depend_on_today():
    events = read_events("events", table(HEADER, ["00:01", "1:00", "1:00 pm"]))
    assert (events.times.tolist(), events.dated) == ([60, 3600, 46800], False)


def test_users_and_items_with_one_number_stay_apart():
    events = read_events("events", b"user_id,item_id,timestamp,type\n0,0,1,buy\n1,0,2,buy\n1,1,3,BUY")
    assert (len(events.ids), events.types.tolist()) == (4, ["buy"] * 3)
