/* Helpers for libxml2: building libvirt XML documents and querying them with XPath. */
#pragma once

#include <glib.h>
#include <libxml/tree.h>

#define METADATA_NAMESPACE "https://dvpnode.io/xmlns/1"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

/* Create an element. The variadic arguments are attribute name and value pairs, terminated by NULL.
 * An attribute with a NULL value is omitted. */
xmlDoc *xml_new(const char *root, ...) G_GNUC_NULL_TERMINATED;
xmlNode *xml_add(xmlNode *parent, const char *name, ...) G_GNUC_NULL_TERMINATED;
xmlNode *xml_add_text(xmlNode *parent, const char *name, const char *text,
                      ...) G_GNUC_NULL_TERMINATED;

/* Return the first child with this name. If there is none, xml_find_child returns NULL and
 * xml_child adds it. */
xmlNode *xml_find_child(xmlNode *parent, const char *name);
xmlNode *xml_child(xmlNode *parent, const char *name);

void xml_set_namespace(xmlNode *node, const char *prefix, const char *uri);

/* Formats a number as a string that is valid until the end of the enclosing block. */
#define XML_NUMBER(value) xml_format_number((char[24]){ 0 }, value)
const char *xml_format_number(char buffer[static 24], gint64 value);

char *xml_print(xmlDoc *document);

/* Parses and frees `text`, typically a libvirt result. Returns NULL if it is NULL or invalid. */
xmlDoc *xml_parse_and_free(char *text);

/* Returns the string value of an XPath expression, or NULL if it is empty. The prefix "dvpnode" is
 * bound to dvpnode's metadata namespace. */
char *xml_query(xmlDoc *document, const char *xpath);

/* Returns 0 if the result is not a number. */
gint64 xml_query_number(xmlDoc *document, const char *xpath);

/* Returns the string value of each node that an XPath expression selects. */
GStrv xml_query_all(xmlDoc *document, const char *xpath);
