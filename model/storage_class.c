#include "model/storage_class.h"

#include "base/text.h"

const StorageClass *storage_class_default(const GPtrArray *classes)
{
    const StorageClass *builtin = NULL, *marked = NULL;
    for (guint i = 0; i < classes->len; i++) {
        const StorageClass *class = classes->pdata[i];
        if (text_equal(object_name(class), BUILTIN_STORAGE_CLASS))
            builtin = class;
        else if (text_equal(object_annotation(class, DEFAULT_CLASS_ANNOTATION), "true") &&
                 !object_is_deleting(class) &&
                 (!marked || strcmp(object_name(class), object_name(marked)) < 0))
            marked = class;
    }
    return marked ? marked : builtin;
}
