#!/usr/bin/env python3
"""Generates the C types and their tables from the schemas. CONTRIBUTING.md lists the keywords.

Usage: generate_types.py HEADER SOURCE SCHEMA...
"""

import json
import re
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

# The C type of each class that has no name of its own.
SCALARS = {
    "text": "const char *OWNED ",
    "integer": "gint64 ",
    "number": "double ",
    "boolean": "gboolean ",
    "time": "gint64 ",
    "kind": "const Kind *",
    "json": "json_t *OWNED ",
}
C_KEYWORDS = {"default", "for", "inline", "static"}
BUILD_KEYWORDS = {"x-type", "x-kind", "x-time", "x-optional", "x-keep-empty", "x-reference"}
MAX_FIELDS = 63  # See extra_empty in extra.h.


def snake(name: str) -> str:
    """Turns "pciIDs" into "pci_ids", and "EFIWithSecureBoot" into "efi_with_secure_boot"."""
    word = r"KiB|\d[MG]i|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+"
    return "_".join(re.findall(word, name)).lower()


def pascal(name: str) -> str:
    return snake(name).title().replace("_", "")


@dataclass
class Type:
    name: str
    of: str  # A TypeClass.
    fields: dict[str, "Field"] = field(default_factory=dict)
    values: list[str] = field(default_factory=list)
    item: "Type | None" = None

    def declare(self, name: str) -> str:
        return SCALARS.get(self.of, self.name + " ") + name

    def has_references(self) -> bool:
        if self.item:
            return self.item.has_references()
        return any(each.has_references() for each in self.fields.values())


@dataclass
class Field:
    key: str
    type: Type
    schema: Schema

    @property
    def name(self) -> str:
        return snake(self.key) + ("_" if self.key in C_KEYWORDS else "")

    @property
    def reference(self) -> str:
        return str(self.schema.get("items", self.schema).get("x-reference", ""))

    def has_references(self) -> bool:
        is_public = not self.schema.get("x-internal")
        return is_public and (bool(self.reference) or self.type.has_references())


class Schemas:
    """The schema files, with every $ref resolved and every type named."""

    def __init__(self, paths: list[Path]) -> None:
        files = {f"{path.parent.name}/{path.stem}": json.loads(path.read_text()) for path in paths}
        self.reasons: Schema = files.pop("schemas/reasons")
        self.definitions: Schema = files.pop("schemas/common")
        for content in files.values():
            self.definitions.update(content.pop("definitions", {}))
        self.definitions["phase"]["enum"] = self.reasons["phases"]
        self.definitions["reason"]["enum"] = list(self.reasons["reasons"])
        for name, definition in self.definitions.items():
            self.name_types(definition, pascal(name))

        self.kinds: dict[str, Schema] = {}
        self.documents: dict[str, Schema] = {}
        for name, content in files.items():
            directory, stem = name.split("/")
            if directory == "schemas":
                self.add_common_fields(
                    content, files.get("status/" + content.pop("x-status", stem))
                )
                self.kinds[stem] = content
            elif directory != "status":
                self.documents[stem] = content
        for name, root in (self.kinds | self.documents).items():
            self.name_types(root, pascal(name))

    def add_common_fields(self, kind: Schema, status: Schema | None) -> None:
        common = json.loads(json.dumps(self.definitions["object"]["properties"]))
        kind["properties"] |= common
        fields = json.loads(json.dumps(self.definitions["commonStatus"]["properties"]))
        for key, schema in (status["properties"] if status else {}).items():
            base = {k: v for k, v in fields.get(key, {}).items() if k != "x-internal"}
            fields[key] = base | schema
        name = kind["x-type"] + "Status" if status else "CommonStatus"
        common["status"] |= {"properties": fields, "x-type": name, "x-opaque": not status}

    def name_types(self, schema: Schema, name: str) -> None:
        if "properties" in schema or "enum" in schema:
            name = schema.setdefault("x-type", name)
        for key, child in schema.get("properties", {}).items():
            self.name_types(child, name + pascal(key))
        if "items" in schema:
            self.name_types(schema["items"], name.removesuffix("s"))

    def find(self, reference: str) -> Schema:
        first, *keys = reference.split(".")
        schema = (self.definitions | self.kinds | self.documents)[first]
        for key in keys:
            schema = schema["properties"][key]
        return schema

    def resolve(self, schema: Schema) -> Schema:
        """Keywords next to a $ref override those of the definition."""
        schema = dict(schema)
        while "$ref" in schema:
            definition = self.find(schema.pop("$ref"))
            schema |= {key: value for key, value in definition.items() if key not in schema}
        if "properties" in schema:
            schema["properties"] = {k: self.resolve(v) for k, v in schema["properties"].items()}
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                schema[key] = self.resolve(schema[key])
        return schema


def published(schema: Schema, in_status: bool = False) -> Schema:
    """Returns what clients see. A status has no enums, so that later releases can add values."""
    hidden = BUILD_KEYWORDS | {"x-opaque"} | ({"enum"} if in_status else set())
    result = {key: value for key, value in schema.items() if key not in hidden}
    if schema.get("x-opaque"):
        del result["properties"]
    elif "properties" in schema:
        result["properties"] = {
            key: published(child, in_status or key == "status")
            for key, child in schema["properties"].items()
            if not child.get("x-internal")
        }
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            result[key] = published(schema[key], in_status)
    return result


class Types:
    """Collects the types. Schemas with the same x-type are merged into one."""

    def __init__(self) -> None:
        self.all = {pascal(name): Type(pascal(name), name) for name in SCALARS}

    def named(self, name: str, of: str) -> Type:
        found = self.all.setdefault(name, Type(name, of))
        if found.of != of:
            sys.exit(f"{name} is both a {found.of} and a {of}")
        return found

    def add(self, schema: Schema) -> Type:
        if schema.get("x-kind") or schema.get("x-time"):
            return self.all["Kind" if schema.get("x-kind") else "Time"]
        if "enum" in schema:
            enum = self.named(schema["x-type"], "enum")
            enum.values += [v for v in schema["enum"] if v and v not in enum.values]
            return enum
        if "properties" in schema:
            return self.add_struct(schema)
        if "items" in schema:
            item = self.add(schema["items"])
            collection = self.named(item.name + "List", "list")
        elif isinstance(schema.get("additionalProperties"), dict):
            item, collection = self.all["MapEntry"], self.named("TextMap", "map")
        else:
            name = {"string": "text", "object": "json"}.get(schema["type"], schema["type"])
            return self.all[pascal(name)]
        collection.item = item
        return collection

    def add_struct(self, schema: Schema) -> Type:
        struct = self.named(schema["x-type"], "struct")
        for key, child in schema["properties"].items():
            new = Field(key, self.add(child), child)
            known = struct.fields.setdefault(key, new)
            if known.type is not new.type:
                sys.exit(f"{struct.name}.{key} is both {known.type.name} and {new.type.name}")
            is_internal = known.schema.get("x-internal") and child.get("x-internal")
            known.schema = child | known.schema | {"x-internal": is_internal}
        if len(struct.fields) > MAX_FIELDS:
            sys.exit(f"{struct.name} has more than {MAX_FIELDS} fields")
        return struct

    def in_order(self) -> list[Type]:
        """Returns each type after those that it contains."""
        ordered: dict[str, Type] = {}

        def add_with_parts(each: Type) -> None:
            for part in [each.item] if each.item else [f.type for f in each.fields.values()]:
                add_with_parts(part)
            ordered.setdefault(each.name, each)

        for each in self.all.values():
            add_with_parts(each)
        return list(ordered.values())


def constant(enum: str, value: str) -> str:
    return f"{snake(enum)}_{snake(value)}".upper()


def info(each: Type) -> str:
    return snake(each.name) + "_type_info"


def declare_field(each: Field) -> str:
    text = textwrap.fill(each.schema.get("description", ""), 90, subsequent_indent="     * ")
    comment = f"    /* {text.replace('*/', '* /').replace('/*', '/ *')} */\n" if text else ""
    flag = f"    gboolean has_{each.name};\n" if each.schema.get("x-optional") else ""
    return f"{comment}    {each.type.declare(each.name)};\n{flag}"


def declare(each: Type, is_object: bool) -> str:
    name, prefix = each.name, snake(each.name)
    if each.of == "enum":
        values = "".join(f"    {constant(name, v)},\n" for v in ["Unset", *each.values])
        return (
            f"typedef enum {{\n{values}}} {name};\n"
            f"enum {{ {constant(name, 'Count')} = {len(each.values) + 1} }};\n"
            f"#define {prefix}_name(value) type_enum_name(&{info(each)}, value)\n"
            f"#define {prefix}_parse(name) (({name})type_enum_parse(&{info(each)}, name))\n"
        )
    if each.item:
        members = f"    {each.item.declare('*OWNED items')};\n    guint len;\n"
    elif is_object:
        # Every kind starts like Object, and so does its status.
        common = ["apiVersion", "kind", "metadata", "status"]
        keys = common + [key for key in each.fields if key not in common]
        members = "    Extra extra;\n    gint references;\n    guint stored_bytes;\n"
        members += "".join(declare_field(each.fields[key]) for key in keys)
        return f"typedef struct {name} {{\n{members}}} {name};\n"
    else:
        members = "    Extra extra;\n" + "".join(map(declare_field, each.fields.values()))
    text = f"typedef struct {{\n{members}}} {name};\n"
    for verb, macro in [("clear", "AUTO_CLEANUP_CLEAR_FUNC"), ("free", "AUTOPTR_CLEANUP_FUNC")]:
        function = f"typed_{verb}_{prefix}"
        text += f"static inline void {function}({name} *v) {{ type_{verb}(&{info(each)}, v); }}\n"
        text += f"G_DEFINE_{macro}({name}, {function})\n"
    return text


def declare_objects(names: list[str]) -> str:
    """Declares the parameter types that accept every kind, and the checked casts back."""
    text = "void object_unref(gpointer data);\n"
    for union, const in [("AnyObject", "const "), ("MutableObject", "")]:
        members = "".join(f"    {const}{name} *{snake(name)};\n" for name in ["Object", *names])
        text += f"typedef union __attribute__((transparent_union)) {{\n{members}}} {union};\n"
    for name in ["Object", *names]:
        text += f"G_DEFINE_AUTOPTR_CLEANUP_FUNC({name}, object_unref)\n"
    for name in names:
        cast = f"OBJECT_CAST({name}, {snake(name)}_type_info, __VA_ARGS__)"
        text += f"#define as_{snake(name)}(...) {cast}\n"
    return text


def describe_field(parent: Type, each: Field) -> str:
    optional = each.schema.get("x-optional")
    return (
        f'    {{ "{each.key}", &{info(each.type)}, offsetof({parent.name}, {each.name}), '
        f"{f'offsetof({parent.name}, has_{each.name})' if optional else 0}, "
        f"{int(each.schema.get('x-keep-empty', 0))}, {int(each.has_references())}, "
        f"{json.dumps(each.reference or 0)} }},\n"
    )


def describe(each: Type, is_object: bool) -> str:
    details = f".item = &{info(each.item)}" if each.item else ""
    if each.of == "enum":
        names = ", ".join(map(json.dumps, each.values))
        details = f"{len(each.values) + 1}, .names = (const char *const[]){{ NULL, {names} }}"
    elif each.fields:
        order = {"apiVersion": -3, "kind": -2, "metadata": -1, "status": 1} if is_object else {}
        fields = sorted(each.fields.values(), key=lambda f: order.get(f.key, 0))
        rows = "".join(describe_field(each, f) for f in fields)
        details = f"{len(fields)}, (const FieldInfo[]){{\n{rows}}}"
    return (
        f"const TypeInfo {info(each)} = "
        f"{{ TYPE_{each.of.upper()}, sizeof({each.declare('')}), {details} }};\n"
    )


def describe_reasons(reasons: Schema) -> str:
    def row(kind: str | None, rule: Schema) -> str:
        return (
            f"{{ {json.dumps(kind or 0)}, {constant('Phase', rule['phase'])}, "
            f"{constant('Health', rule['health'])}, {int(rule.get('badWithTip', 0))} }}"
        )

    rows = ""
    for name, rule in reasons.items():
        overrides = [row(kind, each) for kind, each in rule.items() if isinstance(each, dict)]
        rules = ", ".join([*overrides, row(None, rule)])
        rows += f"    [{constant('Reason', name)}] = (const ReasonRule[]){{ {rules} }},\n"
    return f"const ReasonRule *const reason_rules[REASON_COUNT] = {{\n{rows}}};\n"


def main() -> None:
    header_path, source_path, *paths = map(Path, sys.argv[1:])
    schemas, types = Schemas(sorted(paths)), Types()
    kinds = {name: schemas.resolve(schema) for name, schema in schemas.kinds.items()}
    for name in ("mapEntry", "health"):
        types.add(schemas.resolve(schemas.definitions[name]))
    # Other versions are converted to the storage version, and have no types.
    objects = {types.add(schema).name for name, schema in kinds.items() if "." not in name}
    common = schemas.resolve(schemas.definitions["object"])
    common["properties"]["status"] = schemas.resolve(schemas.definitions["commonStatus"])
    objects.add(types.add(common).name)
    for schema in schemas.documents.values():
        types.add(schemas.resolve(schema))

    notice = "/* Generated from api/schemas by api/generate_types.py. See api/typed.h. */\n"
    header = notice + '#pragma once\n\n#include "api/type_info.h"\n\n'
    source = notice + '#include "api/reason.h"\n#include "api/schema.h"\n\n'
    choices = ""
    for each in types.in_order():
        header += f"extern const TypeInfo {info(each)};\n"
        source += describe(each, each.name in objects)
        if each.of not in SCALARS:
            header += declare(each, each.name in objects) + "\n"
        if each.of not in [*SCALARS, "enum"] and each.name not in objects:
            choices += f", \\\n    {each.name}: &{info(each)}"
    header += f"#define TYPE_OF(...) _Generic(*(__VA_ARGS__){choices})\n"
    header += declare_objects(sorted(objects - {"Object"}))

    for name in sorted(objects):
        for member in ["metadata", "status.phase", "status.deleting_parts"]:
            source += (
                f"G_STATIC_ASSERT(offsetof({name}, {member}) == offsetof(Object, {member}));\n"
            )
    source += describe_reasons(schemas.reasons["reasons"]) + "const SchemaText schema_texts[] = {\n"
    for name, schema in kinds.items():
        text = json.dumps(published(schema), separators=(",", ":"))
        source += f'    {{ "{name}", {json.dumps(text)} }},\n'
    header_path.write_text(header)
    source_path.write_text(source + "    { NULL },\n};\n")


if __name__ == "__main__":
    main()
