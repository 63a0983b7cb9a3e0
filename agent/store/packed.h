/* Keeps each version of an object as compressed JSON. A parsed tree takes thirty times as much
 * memory, so it is cached only while in use. For the main thread only. */
#pragma once

#include "api/object.h"

typedef struct Packed Packed;
typedef struct Packer Packer;

Packer *packer_new(void);
/* The caller must have released all its references to Packed objects. */
void packer_free(Packer *packer);

/* Drops the cached trees before the next sweep. No borrowed tree may still be in use. */
void packer_drop_trees(Packer *packer);

/* Keeps a reference to the object. */
Packed *packed_new(Packer *packer, json_t *object);

/* Compresses `text`, the object's JSON. The tree cannot be dropped before this call. */
void packed_compress(Packed *packed, const char *text);

/* `text` must be valid JSON. */
Packed *packed_from_text(Packer *packer, KindId kind, const char *text);

/* These three accept NULL. packed_open's tree is borrowed until the return to the main loop. */
json_t *packed_open(Packed *packed);
Packed *packed_ref(Packed *packed);
void packed_unref(gpointer data);

/* Returns a new reference to the tree without caching it, for a walk over many objects. */
json_t *packed_read(const Packed *packed);

/* Returns FALSE only if none of these keys occurs at any depth. Much faster than packed_open. */
gboolean packed_may_have(const Packed *packed, const char *const *keys);

KindId packed_kind(const Packed *packed);

/* Returns the length of the uncompressed JSON, or 0 for NULL. */
size_t packed_size(const Packed *packed);
