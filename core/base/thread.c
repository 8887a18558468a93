#include "base/base.h"

enum { STACK_SIZE = 512 * 1024 }; /* the resolver keeps large buffers there */

#ifdef _WIN32

#include <windows.h>

static DWORD WINAPI begin(void *started)
{
    ((thread *)started)->work(((thread *)started)->argument);
    return 0;
}

bool cordon_thread_start(thread *started, void (*work)(void *), void *argument)
{
    *started = (thread){work, argument, NULL};
    started->handle =
        CreateThread(NULL, STACK_SIZE, begin, started, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return started->handle != NULL;
}

void cordon_thread_join(thread *running)
{
    (void)WaitForSingleObject(running->handle, INFINITE);
    (void)CloseHandle(running->handle);
}

bool cordon_thread_join_within(thread *running, unsigned milliseconds)
{
    return WaitForSingleObject(running->handle, milliseconds) == WAIT_OBJECT_0 &&
           CloseHandle(running->handle);
}

void cordon_thread_abandon(thread *running)
{
    static const wchar_t in_this_module = 0;
    HMODULE pinned;

    /* The host may unload the library while the thread still runs its code. */
    (void)GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                             &in_this_module, &pinned);
    (void)CloseHandle(running->handle);
}

void cordon_lock(thread_lock *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void cordon_unlock(thread_lock *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

#else

#include <errno.h>
#include <signal.h>

static void *begin(void *started)
{
    ((thread *)started)->work(((thread *)started)->argument);
    return NULL;
}

bool cordon_thread_start(thread *started, void (*work)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t all, before;

    *started = (thread){.work = work, .argument = argument};
    (void)pthread_attr_init(&attributes);
    (void)pthread_attr_setstacksize(&attributes, STACK_SIZE);
    /* A thread inherits its mask, so there is no moment in which it could take a signal. */
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&started->handle, &attributes, begin, started);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    (void)pthread_attr_destroy(&attributes);
    errno = code;
    return code == 0;
}

void cordon_thread_join(thread *running)
{
    (void)pthread_join(running->handle, NULL);
}

bool cordon_thread_join_within(thread *running, unsigned milliseconds)
{
    int64_t end = cordon_clock() + milliseconds;
    struct timespec limit = {end / 1000, end % 1000 * 1000000};

    return pthread_clockjoin_np(running->handle, NULL, CLOCK_MONOTONIC, &limit) == 0;
}

void cordon_thread_abandon(thread *running)
{
    (void)pthread_detach(running->handle);
}

void cordon_lock(thread_lock *lock)
{
    (void)pthread_mutex_lock(lock);
}

void cordon_unlock(thread_lock *lock)
{
    (void)pthread_mutex_unlock(lock);
}

#endif
