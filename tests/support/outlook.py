"""Writers for Outlook's files, from Microsoft's specifications: .msg, winmail.dat and .pst.

An item is a dict of MAPI properties (id -> str, bytes, int, or (type, bytes)), with optional lists under
"recipients" and "attachments", and an attached message under "embedded".
"""

import struct
import zlib

SENT_AT = (0x40, struct.pack("<Q", 134_116_992_000_000_000))  # 2026-01-01 00:00 UTC


def note(subject="Plans", body="See you.", to=("kato@beta.example",), bcc=(), attachments=(), more=None):
    """A sent message from sato@example.co.jp, with the addresses that Exchange gives it."""
    recipients = [
        {0x0C15: kind, 0x3001: "加藤", 0x3003: address}
        for kind, group in ((1, to), (3, bcc))
        for address in group
    ]
    return {
        **{0x001A: "IPM.Note", 0x0037: subject, 0x1000: body, 0x0039: SENT_AT, 0x0E07: 1},
        **{0x0C1A: "佐藤", 0x0C1F: "/O=EXAMPLE/OU=TOKYO/CN=RECIPIENTS/CN=SATO", 0x5D01: "sato@example.co.jp"},
        "recipients": recipients,
        "attachments": list(attachments),
        **(more or {}),
    }


def attached(name, data):
    return {0x3705: 1, 0x3707: name, 0x3701: data}


def _typed(item):
    for key, value in sorted((key, value) for key, value in item.items() if isinstance(key, int)):
        if isinstance(value, int):
            yield key, 0x03, struct.pack("<I", value)
        elif isinstance(value, str):
            yield key, 0x1F, value.encode("utf-16-le")
        elif value is not None:
            yield key, *((0x102, value) if isinstance(value, bytes) else value)


def _padded(data, size):
    return data + bytes(-len(data) % size)


def compound_file(tree):
    """MS-CFB. `tree` maps names to bytes or to further trees."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    fat, sectors, mini_fat, mini_sectors, entries = [], bytearray(), [], bytearray(), []

    def chain(data, table, store, size):
        start, count = len(table), -(-len(data) // size)
        table += [*range(start + 1, start + count), end][:count]
        store += _padded(bytes(data), size)
        return start if count else end

    def add(name, content):
        entry = {"name": name, "kind": 1, "right": free, "child": free, "start": 0, "size": 0}
        entries.append(entry)
        number = len(entries) - 1
        if isinstance(content, dict):
            for child in reversed([add(*each) for each in content.items()]):
                entries[child]["right"], entry["child"] = entry["child"], child
        else:
            place = (mini_fat, mini_sectors, 64) if len(content) < 4096 else (fat, sectors, 512)
            entry.update(kind=2, start=chain(content, *place), size=len(content))
        return number

    add("Root Entry", tree)
    entries[0].update(kind=5, start=chain(mini_sectors, fat, sectors, 512), size=len(mini_sectors))
    mini_start = chain(struct.pack(f"<{len(mini_fat)}I", *mini_fat), fat, sectors, 512)
    directory = b"".join(
        struct.pack(
            "<64sHBBIII36xIQ",
            *(each["name"].encode("utf-16-le"), 2 * len(each["name"]) + 2, each["kind"], 1, free),
            *(each["right"], each["child"], each["start"], each["size"]),
        )
        for each in entries
    )
    directory_start = chain(directory, fat, sectors, 512)
    places = range(len(fat), len(fat) + len(fat) // 127 + 1)
    fat += [0xFFFFFFFD] * len(places)
    fat += [free] * (128 * len(places) - len(fat))
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x8I109I",
        *(0x3E, 3, 0xFFFE, 9, 6, len(places), directory_start, 0, 4096, mini_start),
        *(-(-len(mini_fat) // 128), end, 0, *places, *[free] * (109 - len(places))),
    )
    return header + bytes(sectors) + struct.pack(f"<{len(fat)}I", *fat)


def msg(item):
    def storage(item, header_size):
        tree, table = {}, bytes(header_size)
        for key, kind, value in _typed(item):
            if kind not in (0x03, 0x40):
                tree[f"__substg1.0_{key:04X}{kind:04X}"], value = value, struct.pack("<I", len(value))
            table += struct.pack("<HHI8s", kind, key, 6, value)
        for group, name in (("recipients", "recip"), ("attachments", "attach")):
            for number, inner in enumerate(item.get(group, ())):
                tree[f"__{name}_version1.0_#{number:08X}"] = storage(inner, 8)
        if "embedded" in item:
            tree["__substg1.0_3701000D"] = storage(item["embedded"], 24)
        return {**tree, "__properties_version1.0": table}

    return compound_file(storage(item, 32))


def winmail(properties=None, files=()):
    """MS-OXTNEF, from Japanese Windows."""

    def attribute(level, name, data):
        return struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)

    rows = [
        struct.pack("<HH", kind, key)
        + (value if kind == 3 else struct.pack("<II", 1, len(value)) + _padded(value, 4))
        for key, kind, value in _typed(properties or {})
    ]
    data = struct.pack("<IH", 0x223E9F78, 1) + attribute(1, 0x69007, struct.pack("<II", 932, 0))
    data += attribute(1, 0x69003, struct.pack("<I", len(rows)) + b"".join(rows))
    for name, content in files:
        data += attribute(2, 0x69002, bytes(14)) + attribute(2, 0x18010, name.encode("cp932") + b"\0")
        data += attribute(2, 0x6800F, content)
    return data


def _crc(data):
    return zlib.crc32(data, 0xFFFFFFFF) ^ 0xFFFFFFFF


class _Heap(list):
    """MS-PST 2.3.1, in one block."""

    def put(self, data):
        self.append(data)
        return len(self) << 5

    def tree(self, key_size, value_size, records):
        return self.put(
            struct.pack("<4BI", 0xB5, key_size, value_size, 0, self.put(records) if records else 0)
        )

    def block(self, client, root):
        edges = [12 + sum(map(len, self[:count])) for count in range(len(self) + 1)]
        body = _padded(b"".join(self), 2)
        head = struct.pack("<HBBII", 12 + len(body), 0xEC, client, root, 0)
        return head + body + struct.pack(f"<HH{len(edges)}H", len(self), 0, *edges)


def _property_context(item):
    heap, records = _Heap(), b""
    for key, kind, value in _typed(item):
        records += struct.pack("<HH", key, kind) + (
            value if kind == 3 else struct.pack("<I", heap.put(value))
        )
    return heap.block(0xBC, heap.tree(2, 6, records))


def _table_context(rows):
    """`rows` maps row ids to items that all have the same properties."""
    heap, matrix, index, columns = _Heap(), b"", b"", [(0x67F2, 3)]
    for number, (row_id, row) in enumerate(rows.items()):
        cells = [(0x67F2, 3, struct.pack("<I", row_id)), *_typed(row)]
        columns = [(key, kind) for key, kind, _ in cells]
        matrix += b"".join(
            value if kind == 3 else struct.pack("<I", heap.put(value)) for _, kind, value in cells
        )
        matrix += b"\xff"
        index += struct.pack("<II", row_id, number)
    width = 4 * len(columns)
    places = (heap.tree(4, 4, index), heap.put(matrix) if rows else 0, 0)
    info = struct.pack("<BB4H3I", 0x7C, len(columns), width, width, width, width + 1, *places)
    info += b"".join(
        struct.pack("<HHHBB", kind, key, 4 * at, 4, at) for at, (key, kind) in enumerate(columns)
    )
    return heap.block(0x7C, heap.put(info))


class _Store:
    """MS-PST 2.2: blocks, and the two B-trees that find them."""

    def __init__(self):
        self.file, self.blocks, self.nodes, self.last_id = bytearray(0x4800), [], [], 0

    def _append(self, internal=False):
        self.last_id += 4
        block_id, at = self.last_id | 2 * internal, len(self.file)
        return block_id, at, ((at ^ block_id) >> 16 ^ at ^ block_id) & 0xFFFF

    def block(self, data, internal=False):
        block_id, at, signature = self._append(internal)
        self.file += data + bytes(-(len(data) + 16) % 64)
        self.file += struct.pack("<HHIQ", len(data), signature, _crc(data), block_id)
        self.blocks.append(struct.pack("<QQHH4x", block_id, at, len(data), 2))
        return block_id

    def node(self, node_id, parent, data, inner=None):
        rows = [struct.pack("<3Q", key, self.block(value), 0) for key, value in sorted((inner or {}).items())]
        below = self.block(struct.pack("<BBH4x", 2, 0, len(rows)) + b"".join(rows), True) if rows else 0
        self.nodes.append((node_id, struct.pack("<3QI4x", node_id, self.block(data), below, parent)))

    def pages(self, rows, kind, level=0):
        self.file += bytes(-len(self.file) % 512)
        size, above = len(rows[0]), []
        for first in range(0, len(rows), 488 // size):
            chosen = rows[first : first + 488 // size]
            page = struct.pack("<488s4B4x", b"".join(chosen), len(chosen), 488 // size, size, level)
            page_id, at, signature = self._append()
            self.file += page + struct.pack("<BBHIQ", kind, kind, signature, _crc(page), page_id)
            above.append(chosen[0][:8] + struct.pack("<QQ", page_id, at))
        return above[0][8:] if len(above) == 1 else self.pages(above, kind, level + 1)

    def finish(self):
        roots = self.pages([row for _, row in sorted(self.nodes)], 0x81) + self.pages(self.blocks, 0x80)
        head = struct.pack("<2sHHBB164x", b"SM", 23, 19, 1, 1)
        head += struct.pack("<4x4Q", len(self.file), 0x4400, 0, 0) + roots + bytes(8) + b"\xff" * 256
        head += struct.pack("<BB2xQ", 0x80, 0, self.last_id + 4)
        head = b"!BDN" + struct.pack("<I", _crc(head[:471])) + head + struct.pack("<I", _crc(head))
        return head + bytes(self.file[len(head) :])


def pst(folders):
    """A Unicode .pst. `folders` maps names to lists of items, each a few KB at most."""
    store, root, message_id = _Store(), 0x122, 0x200004
    store.node(0x21, 0, _property_context({0x3001: "Personal Folders"}))
    ids = {0x8022 + 32 * number: name for number, name in enumerate(folders)}
    for folder_id, name in {root: "root", **ids}.items():
        contents = {}
        for item in folders.get(name, ()):
            message_id += 32
            contents[message_id] = {}
            files = {0x8025 + 32 * number: each for number, each in enumerate(item.get("attachments", ()))}
            inner = {key: _property_context(each) for key, each in files.items()}
            inner[0x692] = _table_context(dict(enumerate(item.get("recipients", ()))))
            if files:
                inner[0x671] = _table_context({key: {} for key in files})
            store.node(message_id, folder_id, _property_context(item), inner)
        store.node(folder_id, root, _property_context({0x3001: name, 0x3602: len(contents)}))
        store.node(folder_id + 11, 0, _table_context({key: {} for key in ids} if folder_id == root else {}))
        store.node(folder_id + 12, 0, _table_context(contents))
    return store.finish()
