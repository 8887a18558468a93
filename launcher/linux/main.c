#include <unistd.h>

#include "command.h"

int main(int count, char **arguments)
{
    int status = (int)command_main((const char *const *)arguments + (count > 0));

#ifdef __SANITIZE_ADDRESS__
    return status; /* the leak checker is an exit handler */
#else
    /* Nothing is buffered, and the C library's tidying would cost every launch its page faults. */
    _exit(status);
#endif
}
