#include "base/xml.h"

#include <libxml/xpathInternals.h>

static void set_attributes(xmlNode *node, va_list pairs)
{
    for (const char *name; (name = va_arg(pairs, const char *));) {
        const char *value = va_arg(pairs, const char *);
        if (value)
            xmlNewProp(node, BAD_CAST name, BAD_CAST value);
    }
}

xmlDoc *xml_new(const char *root, ...)
{
    xmlDoc *document = xmlNewDoc(BAD_CAST "1.0");
    xmlNode *node = xmlNewNode(NULL, BAD_CAST root);
    xmlDocSetRootElement(document, node);
    va_list pairs;
    va_start(pairs, root);
    set_attributes(node, pairs);
    va_end(pairs);
    return document;
}

xmlNode *xml_add(xmlNode *parent, const char *name, ...)
{
    xmlNode *node = xmlNewChild(parent, NULL, BAD_CAST name, NULL);
    va_list pairs;
    va_start(pairs, name);
    set_attributes(node, pairs);
    va_end(pairs);
    return node;
}

xmlNode *xml_add_text(xmlNode *parent, const char *name, const char *text, ...)
{
    xmlNode *node = xmlNewTextChild(parent, NULL, BAD_CAST name, BAD_CAST text);
    va_list pairs;
    va_start(pairs, text);
    set_attributes(node, pairs);
    va_end(pairs);
    return node;
}

xmlNode *xml_find_child(xmlNode *parent, const char *name)
{
    xmlNode *child = xmlFirstElementChild(parent);
    while (child && !xmlStrEqual(child->name, BAD_CAST name))
        child = xmlNextElementSibling(child);
    return child;
}

xmlNode *xml_child(xmlNode *parent, const char *name)
{
    xmlNode *child = xml_find_child(parent, name);
    return child ? child : xml_add(parent, name, NULL);
}

void xml_set_namespace(xmlNode *node, const char *prefix, const char *uri)
{
    xmlSetNs(node, xmlNewNs(node, BAD_CAST uri, BAD_CAST prefix));
}

const char *xml_format_number(char buffer[static 24], gint64 value)
{
    g_snprintf(buffer, 24, "%" G_GINT64_FORMAT, value);
    return buffer;
}

char *xml_print(xmlDoc *document)
{
    xmlBuffer *buffer = xmlBufferCreate();
    xmlNodeDump(buffer, document, xmlDocGetRootElement(document), 0, TRUE);
    char *text = g_strconcat((const char *)xmlBufferContent(buffer), "\n", NULL);
    xmlBufferFree(buffer);
    return text;
}

xmlDoc *xml_parse_and_free(char *text)
{
    xmlDoc *document = text ? xmlReadDoc(BAD_CAST text, NULL, NULL, XML_PARSE_NONET) : NULL;
    free(text);
    return document;
}

static xmlXPathObject *evaluate(xmlDoc *document, const char *xpath)
{
    xmlXPathContext *context = xmlXPathNewContext(document);
    xmlXPathRegisterNs(context, BAD_CAST "dvpnode", BAD_CAST METADATA_NAMESPACE);
    xmlXPathObject *result = xmlXPathEval(BAD_CAST xpath, context);
    xmlXPathFreeContext(context);
    return result;
}

char *xml_query(xmlDoc *document, const char *xpath)
{
    xmlXPathObject *result = evaluate(document, xpath);
    xmlChar *value = xmlXPathCastToString(result);
    char *text = *value ? g_strdup((const char *)value) : NULL;
    xmlFree(value);
    xmlXPathFreeObject(result);
    return text;
}

gint64 xml_query_number(xmlDoc *document, const char *xpath)
{
    g_autofree char *text = xml_query(document, xpath);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

GStrv xml_query_all(xmlDoc *document, const char *xpath)
{
    xmlXPathObject *result = evaluate(document, xpath);
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (int i = 0; result->nodesetval && i < result->nodesetval->nodeNr; i++) {
        xmlChar *value = xmlXPathCastNodeToString(result->nodesetval->nodeTab[i]);
        g_strv_builder_add(texts, (const char *)value);
        xmlFree(value);
    }
    xmlXPathFreeObject(result);
    return g_strv_builder_end(texts);
}
