#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>

cordon_status cordon_fail(cordon_error *error, cordon_status status, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    (void)vsnprintf(error->message, sizeof(error->message), format, values);
    va_end(values);
    error->os_code = 0;
    return error->status = status;
}

cordon_status cordon_fail_code(cordon_error *error, unsigned long code, const char *step,
                               const char *object)
{
    char reason[256];

    cordon_os_message(code, reason, sizeof(reason));
    cordon_fail(error, CORDON_FAILED, "cannot %s %.1500s: %s", step, object, reason);
    error->os_code = code;
    return CORDON_FAILED;
}

cordon_status cordon_fail_os(cordon_error *error, const char *step, const char *object)
{
    return cordon_fail_code(error, cordon_os_code(), step, object);
}

cordon_status cordon_fail_within(cordon_error *error, const char *context)
{
    cordon_error cause = *error;

    cordon_fail(error, cause.status, "%s: %s", context, cause.message);
    error->os_code = cause.os_code;
    return cause.status;
}

cordon_status cordon_check_memory(const arena *memory, cordon_error *error)
{
    return memory->failed ? cordon_fail(error, CORDON_FAILED, "out of memory") : CORDON_OK;
}
