/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells Wine's own libraries from a program and its libraries. */
#pragma once

/* `image` is the start of a mapped module, or NULL. */
static inline BOOL ntsec_is_builtin(const IMAGE_DOS_HEADER *image)
{
    static const char signature[] = "Wine builtin DLL";

    return image && !memcmp(image + 1, signature, sizeof(signature));
}
