#pragma once

#include <glib.h>
#include <libxml/tree.h>

#define MARK_NAMESPACE "https://dvpnode.io/xmlns/1"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

/* The variadic arguments are pairs of an attribute's name and its value, and then NULL. An
 * attribute whose value is NULL is left out. */
xmlDoc *xml_new(const char *root, ...) G_GNUC_NULL_TERMINATED;
xmlNode *xml_add(xmlNode *parent, const char *name, ...) G_GNUC_NULL_TERMINATED;
xmlNode *xml_add_text(xmlNode *parent, const char *name, const char *text,
                      ...) G_GNUC_NULL_TERMINATED;

/* The child of this name, or NULL. xml_child adds one if there is none. */
xmlNode *xml_find_child(xmlNode *parent, const char *name);
xmlNode *xml_child(xmlNode *parent, const char *name);

void xml_set_namespace(xmlNode *node, const char *prefix, const char *uri);

/* A number as text that lives to the end of the enclosing block. */
#define XML_NUMBER(value) xml_format_number((char[24]){ 0 }, value)
const char *xml_format_number(char buffer[static 24], gint64 value);

char *xml_print(xmlDoc *document);

/* Frees `text`, as libvirt's results need. NULL gives NULL. */
xmlDoc *xml_parse_and_free(char *text);

/* The string value of an XPath, or NULL if that is empty. The prefix dvpnode is our namespace. */
char *xml_query(xmlDoc *document, const char *xpath);

/* 0 if it is not a number. */
gint64 xml_query_number(xmlDoc *document, const char *xpath);

/* The string value of each node that an XPath selects. */
GStrv xml_query_all(xmlDoc *document, const char *xpath);
