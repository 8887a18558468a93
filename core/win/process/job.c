#include "win/process/stage.h"

enum { ENDED_STATUS = 137, CLEAR_LIMIT_MS = 10000 };

/* No limit on the user interface: it would keep tools from making jobs of their own. */
static bool open_job(stage *scene)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};

    /* A crash dialog would wait for ever on a desktop that nobody sees. */
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    scene->job = CreateJobObjectW(NULL, NULL);
    return scene->job && SetInformationJobObject(scene->job, JobObjectExtendedLimitInformation,
                                                 &limits, sizeof(limits));
}

/* A restricted process can inherit a console, but dies making one. This kind shows no window. */
static bool open_console(stage *scene)
{
    /* Newer consoles ask what their terminal is, and hold the command up for 3 s with no answer. */
    static const char terminal_kind[] = "\x1b[?61c";
    DWORD count;
    HANDLE input = NULL;
    HANDLE screen = CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                                OPEN_EXISTING, 0, NULL);
    bool opened = screen != INVALID_HANDLE_VALUE && CreatePipe(&input, &scene->keyboard, NULL, 0);

    if (opened) {
        HRESULT result = CreatePseudoConsole((COORD){120, 30}, input, screen, 0, &scene->console);

        opened = (SUCCEEDED(result) || cordon_failing(HRESULT_CODE(result))) &&
                 WriteFile(scene->keyboard, terminal_kind, sizeof(terminal_kind) - 1, &count, NULL);
    }
    cordon_close(&input);
    cordon_close(&screen);
    return opened;
}

/* Attaching is refused in this way only to a process that has one, and it asks no other process. */
static bool has_console(void)
{
    return !AttachConsole(GetCurrentProcessId()) && GetLastError() == ERROR_ACCESS_DENIED;
}

cordon_status cordon_stage_open(stage *scene, cordon_error *error)
{
    if (!has_console() && !open_console(scene))
        return cordon_fail_os(error, "make", "a hidden console");
    if (!open_job(scene))
        return cordon_fail_os(error, "make", "a job for the command's processes");
    return CORDON_OK;
}

void cordon_stage_clear(stage *scene)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION state;
    ULONGLONG deadline = GetTickCount64() + CLEAR_LIMIT_MS;

    if (!scene->process)
        return;
    cordon_stage_end(scene);
    WaitForSingleObject(scene->process, CLEAR_LIMIT_MS);
    /* Ending is not instant, and until then a process keeps its files open. */
    while (QueryInformationJobObject(scene->job, JobObjectBasicAccountingInformation, &state,
                                     sizeof(state), NULL) &&
           state.ActiveProcesses && GetTickCount64() < deadline)
        Sleep(1);
}

void cordon_stage_end(const stage *scene)
{
    TerminateJobObject(scene->job, ENDED_STATUS);
}

void cordon_stage_close(stage *scene)
{
    cordon_close(&scene->process);
    cordon_close(&scene->job);
    cordon_desktop_close(&scene->desktop);
    if (scene->console)
        ClosePseudoConsole(scene->console);
    cordon_close(&scene->keyboard);
    *scene = (stage){0};
}
