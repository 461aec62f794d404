"""Keeps a copy of a publication's tables in memory, from XML, delimited or JSON messages, and prints it.

    qrelay publication describe NAME --json > layout.json
    python3 mirror.py amqp://USER:PASSWORD@HOST QUEUE layout.json
"""
import json
import re
import sys
import xml.etree.ElementTree as xml

import pika

url, queue, layout_file = sys.argv[1:]
with open(layout_file, encoding="utf-8") as file:
    layout = json.load(file)
names = {table["name"]: [column["name"] for column in table["columns"]] for table in layout["tables"]}
keys = {table["name"]: [column["name"] for column in table["columns"] if column["key"]] for table in layout["tables"]}
tables = {name: {} for name in names}

# Each reader yields (table, before, after). A change with neither empties the table.


def read_json(body):
    for change in json.loads(body, parse_float=str)["changes"]:
        if change["op"] != "snapshot-end":
            yield f"{change['schema']}.{change['table']}", change.get("before"), change.get("after")


def read_csv(body):
    fields = []
    # The csv module reads these records too, but tells NULL from "" only from Python 3.12.
    for field in re.finditer(r'(?:"([^"]*(?:""[^"]*)*)"|([^,\n]*))([,\n])', body.decode()):
        quoted, bare, ending = field.groups()
        fields.append(bare or None if quoted is None else quoted.replace('""', '"'))
        if ending == ",":
            continue
        table, operation, data, fields = f"{fields[4]}.{fields[5]}", fields[6], fields[12:], []
        before, after = dict(zip(names[table], data)), dict(zip(names[table], data[len(data) // 2 :]))
        if operation in ("SCHM", "SNAP"):
            names[table] = data
        if operation not in ("SCHM", "DONE"):
            yield table, before if operation in ("REPL", "DLET") else None, after if operation in ("ISRT", "REPL") else None


def read_xml(body):
    def value(element, marked):
        if element.get("{http://www.w3.org/2001/XMLSchema-instance}nil"):
            return None
        return bytes.fromhex(element.text).decode() if marked.get("rawData") else element.text or ""

    message = xml.fromstring(body)[0]
    if message.tag == "lob":
        sys.exit("This consumer does not join large values. Raise maxMessageKb.")
    if message.get("hasLoadPhase") == "external" or message.tag == "errorRpt":
        yield message.get("subName"), None, None
    for row in message if message.tag in ("trans", "rowOp") else []:
        if row.tag == "updateRow":
            before = {col.get("name"): value(col[0][0], col[0][0]) for col in row}
            yield row.get("subName"), before, {col.get("name"): value(col[0][-1], col[0][-1]) for col in row}
        else:
            values = {col.get("name"): value(col[0], col) for col in row}
            yield (row.get("subName"), *((None, values) if row.tag == "insertRow" else (values, None)))


def apply(table, before, after):
    key = lambda row: tuple(row[name] for name in keys[table])
    if before is None and after is None:
        tables[table].clear()
    row = tables[table].pop(key(before)) if before else {}
    if after:
        row.update(after)  # A column that is left out has not changed.
        tables[table][key(row)] = row


read = {"json": read_json, "csv": read_csv, "xml": read_xml}[layout["format"]]
done, changes, next_ordinal = "0" * 32, [], 1
channel = pika.BlockingConnection(pika.URLParameters(url)).channel()
channel.basic_qos(prefetch_count=200)
for delivery, properties, body in channel.consume(queue, inactivity_timeout=2):
    if delivery is None:
        break
    headers = properties.headers
    # Anything up to the last whole transaction is a repeat. After a gap or a lost part, capture sends again.
    if headers["previous"] <= done < headers["position"]:
        if headers["ordinal"] == 1:
            changes, next_ordinal = [], 1
        if headers["ordinal"] == next_ordinal:
            changes += read(body)
            next_ordinal += headers["items"]
            if headers["last"]:
                for change in changes:
                    apply(*change)
                done, changes, next_ordinal = headers["position"], [], 1
    channel.basic_ack(delivery.delivery_tag)

json.dump({name: list(rows.values()) for name, rows in tables.items()}, sys.stdout)
