#include "win/process/token.h"

#include "win/acl/acl.h"

typedef union token_answer {
    TOKEN_MANDATORY_LABEL label;
    TOKEN_GROUPS groups;
    BYTE room[256];
} token_answer;

static bool read_level(HANDLE token, DWORD *level)
{
    token_answer answer;
    DWORD size;

    if (!GetTokenInformation(token, TokenIntegrityLevel, &answer, sizeof(answer), &size))
        return false;
    *level = ((const sid *)answer.label.Label.Sid)->parts[0];
    return true;
}

cordon_status cordon_own_level(DWORD *level, cordon_error *error)
{
    if (!read_level(GetCurrentProcessToken(), level))
        return cordon_fail_os(error, "read", "this process's integrity level");
    if (*level < MEDIUM_LEVEL)
        return cordon_fail(
            error, CORDON_REFUSED,
            "Cordon is running with lowered integrity: either it is inside a sandbox "
            "already, or its file was made in a marked folder; start a copy that "
            "lies elsewhere, from outside the sandbox");
    return CORDON_OK;
}

bool cordon_run_descriptor(sd_builder *made, mark run)
{
    sid own = cordon_mark_sid(run);

    if (!cordon_sd_private(made, GENERIC_ALL, 0))
        return false;
    cordon_sd_allow(made, GENERIC_ALL, &own);
    cordon_sd_label(made, SANDBOX_LEVEL, NO_WRITING | SYSTEM_MANDATORY_LABEL_NO_READ_UP);
    return true;
}

static bool restrict_token(arena *memory, HANDLE own, const mark_list *carried, HANDLE *token)
{
    SID_AND_ATTRIBUTES *list = cordon_alloc(memory, (carried->count + 2) * sizeof(*list));
    sid *sids = cordon_alloc(memory, carried->count * sizeof(*sids));
    token_answer logon;
    DWORD count = 0, size;

    if (!list || !sids)
        return cordon_failing(ERROR_NOT_ENOUGH_MEMORY);
    /* Without Everyone, CNG and .NET do not start; the logon SID opens the window station. */
    list[count++].Sid = (PSID)&cordon_everyone;
    if (GetTokenInformation(own, TokenLogonSid, &logon, sizeof(logon), &size) &&
        logon.groups.GroupCount)
        list[count++].Sid = logon.groups.Groups[0].Sid;
    for (size_t i = 0; i < carried->count; i++) {
        sids[i] = cordon_mark_sid(carried->items[i]);
        list[count++].Sid = &sids[i];
    }
    return CreateRestrictedToken(own, DISABLE_MAX_PRIVILEGE | LUA_TOKEN | WRITE_RESTRICTED, 0, NULL,
                                 0, NULL, count, list, token);
}

static bool lower(HANDLE token, mark run)
{
    sid floor = cordon_level_sid(SANDBOX_LEVEL);
    TOKEN_MANDATORY_LABEL level = {{&floor, SE_GROUP_INTEGRITY}};
    sd_builder made;

    if (!cordon_run_descriptor(&made, run))
        return false;

    TOKEN_DEFAULT_DACL standard = {made.descriptor.Dacl};
    /* The token is an object too, and programs open their own to adjust it. */
    return SetTokenInformation(token, TokenDefaultDacl, &standard, sizeof(standard)) &&
           SetKernelObjectSecurity(token, DACL_SECURITY_INFORMATION, &made.descriptor) &&
           SetTokenInformation(token, TokenIntegrityLevel, &level,
                               (DWORD)sizeof(level) + GetLengthSid(&floor));
}

cordon_status cordon_make_token(arena *memory, mark run, const mark_list *carried, bool strict,
                                HANDLE *token, cordon_error *error)
{
    HANDLE own = NULL;
    DWORD level = 0;
    bool made = OpenProcessToken(GetCurrentProcess(),
                                 TOKEN_DUPLICATE | TOKEN_QUERY | TOKEN_ASSIGN_PRIMARY |
                                     TOKEN_ADJUST_DEFAULT | WRITE_DAC,
                                 &own) &&
                (strict ? restrict_token(memory, own, carried, token)
                        : CreateRestrictedToken(own, DISABLE_MAX_PRIVILEGE | LUA_TOKEN, 0, NULL, 0,
                                                NULL, 0, NULL, token)) &&
                lower(*token, run) && read_level(*token, &level);

    cordon_close(&own);
    if (!made)
        return cordon_fail_os(error, "make", "a restricted token");
    if (level != SANDBOX_LEVEL || (strict && !IsTokenRestricted(*token)))
        return cordon_fail(error, CORDON_REFUSED,
                           "this system accepts a restricted token but does not keep its "
                           "restrictions, so it cannot confine a command; use Windows 10 or later");
    return CORDON_OK;
}

cordon_status cordon_shield_launcher(DWORD level, cordon_error *error)
{
    sd_builder shield;

    /* A process's usual label lets lower ones end it, which would skip the clean-up. */
    cordon_sd_empty(&shield, 0);
    cordon_sd_label(&shield, level, NO_ACCESS);
    if (SetKernelObjectSecurity(GetCurrentProcess(), LABEL_SECURITY_INFORMATION,
                                &shield.descriptor) &&
        SetKernelObjectSecurity(GetCurrentThread(), LABEL_SECURITY_INFORMATION, &shield.descriptor))
        return CORDON_OK;
    return cordon_fail_os(error, "shield", "the launcher from the command");
}
