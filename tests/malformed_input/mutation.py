"""Small random mutations of bytes, JSON and zipped XML."""

import io
import json
import re
import zipfile

NUMBERS = ["", "0", "-1", "1e999", "nan", "inf", "2147483648", "9" * 20, "9" * 400, "0.5", "x", "٣"]
TOKENS = [
    *NUMBERS,
    *"\"',;|\t\n\r\0\ufeff{}[]<>&$\\`*#:^²\U0001f600",
    *("\n---\n", "<!--", "-->", "<![", "```", "$$", "\\frac{", "&#xD800;", "&#99999999999;"),
    *(
        "<table>",
        "<td>",
        "</ul>",
        "<li>",
        '<ol start="x">',
        "<h1>",
        "NULL",
        "+99:99",
        "午後",
        "\\ud800",
    ),
]
VALUES = [
    None,
    True,
    -1,
    0,
    10**30,
    10**7,
    0.5,
    float("inf"),
    "",
    "x",
    "\ud800",
    [],
    {},
    [[]],
    [1],
    {"a": 1},
]


def mutate_bytes(data, random):
    for _ in range(random.randint(1, 3)):
        index, size = random.randrange(len(data) + 1), random.choice([0, 0, 1, 2, 8, 40])
        numbers = list(re.finditer(rb"\d+", data))
        match random.randrange(8):
            case 0:
                replacement = random.randbytes(random.randrange(3))
            case 1:
                replacement = data[index : index + size] * random.choice([0, 2, 300])
            case 2 | 3 | 4 if numbers:
                number = random.choice(numbers)
                index, size, replacement = (
                    number.start(),
                    len(number[0]),
                    random.choice(NUMBERS).encode(),
                )
            case _:
                replacement = random.choice(TOKENS).encode() * random.choice([1, 1, 1, 2, 1200])
        data = data[:index] + replacement + data[index + size :]
    return data


def mutate_json(data, random):
    """Replace or remove one value, so that the file is still JSON."""
    root, locations = json.loads(data), []
    containers = [root]
    for container in containers:
        for key in container if isinstance(container, dict) else range(len(container)):
            locations.append((container, key))
            containers += [container[key]] * isinstance(container[key], dict | list)
    container, key = random.choice(locations)
    container[key] = random.choice(VALUES)
    if random.random() < 0.2:
        del container[key]
    return json.dumps(root).encode()


def mutate_json_lines(data, random):
    lines = data.splitlines()
    index = random.randrange(len(lines))
    lines[index] = mutate_json(lines[index], random)
    return b"\n".join(lines)


def mutate_safetensors(data, random):
    """Change the JSON that Lector keeps inside the header's JSON, or some bytes of an array."""
    end = 8 + int.from_bytes(data[:8], "little")
    header, arrays = json.loads(data[8:end]), bytearray(data[end:])
    if random.random() < 0.7:
        metadata = header["__metadata__"]
        metadata["model"] = mutate_json(metadata["model"], random).decode()
    else:
        arrays[random.randrange(len(arrays))] = random.randrange(256)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + arrays


def mutate_zipped_xml(data, random):
    """Change attributes, or remove an element or a part, so that the archive stays valid."""
    parts = _read_zip(data)
    part_pattern = r"slides/|Master1|Layout2\.|theme1|presentation\.xml|sheet1|workbook"
    names = [name for name in parts if re.search(part_pattern, name)]
    name = random.choice(names + [name for name in names if "slides/slide" in name] * 10)
    for _ in range(random.randint(1, 6)):
        pattern, replacement = random.choice(
            [(rb'(?<==")(?!http|1\.0"|UTF)[^"]*', random.choice(NUMBERS))] * 3
            + [(rb"<[^<>]*/>", ""), (rb' (?!xmlns|version)[\w:]+="[^"]*"', "")]
        )
        if matches := list(re.finditer(pattern, parts[name])):
            start, end = random.choice(matches).span()
            parts[name] = parts[name][:start] + replacement.encode() + parts[name][end:]
    if random.random() < 0.05:
        del parts[name]
    return _write_zip(parts)


def mutate_zip_member(data, random):
    """Mutate the bytes of one member, so that the archive stays valid."""
    parts = _read_zip(data)
    name = random.choice(list(parts))
    return _write_zip(parts | {name: mutate_bytes(parts[name], random)})


def _read_zip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _write_zip(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return buffer.getvalue()
