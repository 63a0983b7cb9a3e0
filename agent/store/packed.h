#pragma once

#include "api/object.h"

/* One version of an object. As a tree it takes thirty times the memory of its compressed text, so
 * it is a tree only while it is in use. All of this belongs to the main thread. */
typedef struct Packed Packed;
typedef struct Packer Packer;

Packer *packer_new(void);
/* Every Packed must be gone, but for those that only the packer has. */
void packer_free(Packer *packer);

/* Drops the trees now, instead of soon after their last use. Nobody may be borrowing one. */
void packer_drop_trees(Packer *packer);

/* Keeps a reference to the object. */
Packed *packed_new(Packer *packer, json_t *object);

/* `text` is the object's JSON. Until this is called, the tree stays. */
void packed_compress(Packed *packed, const char *text);

/* `text` must be sound JSON. */
Packed *packed_from_text(Packer *packer, KindId kind, const char *text);

/* These three pass NULL through. The tree is borrowed until the caller returns to the main loop. */
json_t *packed_open(Packed *packed);
Packed *packed_ref(Packed *packed);
void packed_unref(gpointer data);

/* A new reference to the tree, which is not kept for others: for a walk over many objects. */
json_t *packed_read(const Packed *packed);

/* FALSE only if none of these keys is in the object, at any depth. Much quicker than to open it. */
gboolean packed_may_have(const Packed *packed, const char *const *keys);

KindId packed_kind(const Packed *packed);

/* The length of its JSON, or 0 for NULL. */
size_t packed_size(const Packed *packed);
