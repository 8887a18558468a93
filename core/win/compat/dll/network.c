/* With the network off: refusing every address and name but this machine's own. */
#include <winsock2.h>

#include <mswsock.h>
#include <ws2tcpip.h>

#include "win/compat/dll/dll.h"

enum { NAME_LIMIT = 256 };

static bool fail_with(DWORD code)
{
    nt.RtlSetLastWin32Error(code);
    return true;
}

/* 127.0.0.1 and ::1, as for the proxy. A connection to the unspecified address goes there too. */
static bool refuse_address(const struct sockaddr *address, int size)
{
    const struct sockaddr_in *four = (const void *)address;
    const struct sockaddr_in6 *six = (const void *)address;
    const ULONG localhost = 0x0100007F, mapped = 0xFFFF0000, one = 0x01000000;
    WCHAR text[INET6_ADDRSTRLEN] = {0};
    ULONG room = COUNT_OF(text), words[4];

    if (address && size >= (int)sizeof(*four) && address->sa_family == AF_INET) {
        if (four->sin_addr.s_addr == localhost || !four->sin_addr.s_addr)
            return false;
        nt.RtlIpv4AddressToStringExW(&four->sin_addr, four->sin_port, text, &room);
    } else if (address && size >= (int)sizeof(*six) && address->sa_family == AF_INET6) {
        memcpy(words, &six->sin6_addr, sizeof(words));
        if (!words[0] && !words[1] && (words[2] == mapped || !words[2]) &&
            (!words[3] || words[3] == (words[2] ? localhost : one)))
            return false;
        nt.RtlIpv6AddressToStringExW(&six->sin6_addr, 0, six->sin6_port, text, &room);
    } else {
        return false;
    }
    layer_ask(LAYER_REFUSED_HOST, 0, layer_string(text));
    return fail_with(WSAEACCES);
}

/* Looking up an address, or this machine's own name, asks no server. */
static bool refuse_name(const WCHAR *name)
{
    UNICODE_STRING whole = layer_string(name), last = whole;
    bool is_ipv4 = true;

    for (const WCHAR *letter = name; letter && *letter; letter++) {
        if (*letter == L':')
            return false;
        if (*letter == L'.' && letter[1])
            last = layer_string(letter + 1);
        is_ipv4 &= *letter == L'.' || (*letter >= L'0' && *letter <= L'9');
    }
    if (is_ipv4 || layer_is(last, L"localhost") || layer_is(last, L"localhost.") ||
        layer_is(whole, settings.computer) || layer_is(whole, L"..localmachine"))
        return false;
    layer_ask(LAYER_REFUSED_HOST, 0, whole);
    return fail_with(WSAHOST_NOT_FOUND);
}

static bool refuse_narrow_name(const char *name)
{
    WCHAR wide[NAME_LIMIT] = {0};

    for (size_t i = 0; name && name[i] && i < NAME_LIMIT - 1; i++)
        wide[i] = name[i] > 0 ? (WCHAR)name[i] : L'?';
    return refuse_name(wide);
}

#define REFUSING_HOOK(result, name, parameters, arguments, is_refused, failure)                    \
    static result(WINAPI *real_##name) parameters;                                                 \
    static result WINAPI hook_##name parameters                                                    \
    {                                                                                              \
        return (is_refused) ? (failure) : real_##name arguments;                                   \
    }

/* With this flag a program only asks whether the text is an address. */
#define LOOKS_UP(hints) (!(hints) || !((hints)->ai_flags & AI_NUMERICHOST))

/* Parameters that are only passed on have one-letter names. */
/* clang-format off */
REFUSING_HOOK(int, connect, (SOCKET s, const struct sockaddr *to, int size),
              (s, to, size), refuse_address(to, size), SOCKET_ERROR)
REFUSING_HOOK(int, WSAConnect,
              (SOCKET s, const struct sockaddr *to, int size, void *a, void *b, void *c, void *d),
              (s, to, size, a, b, c, d), refuse_address(to, size), SOCKET_ERROR)
REFUSING_HOOK(BOOL, ConnectEx,
              (SOCKET s, const struct sockaddr *to, int size, void *a, void *b, void *c, void *d),
              (s, to, size, a, b, c, d), refuse_address(to, size), FALSE)
REFUSING_HOOK(int, sendto,
              (SOCKET s, void *a, void *b, void *c, const struct sockaddr *to, int size),
              (s, a, b, c, to, size), refuse_address(to, size), SOCKET_ERROR)
REFUSING_HOOK(int, WSASendTo,
              (SOCKET s, void *a, void *b, void *c, void *d, const struct sockaddr *to, int size,
               void *e, void *f),
              (s, a, b, c, d, to, size, e, f), refuse_address(to, size), SOCKET_ERROR)
REFUSING_HOOK(int, WSASendMsg, (SOCKET s, WSAMSG *message, void *a, void *b, void *c, void *d),
              (s, message, a, b, c, d),
              message && refuse_address(message->name, message->namelen), SOCKET_ERROR)
REFUSING_HOOK(int, getaddrinfo, (const char *name, void *a, const ADDRINFOA *hints, void *b),
              (name, a, hints, b), LOOKS_UP(hints) && refuse_narrow_name(name), WSAHOST_NOT_FOUND)
REFUSING_HOOK(int, GetAddrInfoW, (const WCHAR *name, void *a, const ADDRINFOW *hints, void *b),
              (name, a, hints, b), LOOKS_UP(hints) && refuse_name(name), WSAHOST_NOT_FOUND)
REFUSING_HOOK(int, GetAddrInfoExW,
              (const WCHAR *name, void *a, void *b, void *c, const ADDRINFOW *hints, void *d,
               void *e, void *f, void *g, void *h),
              (name, a, b, c, hints, d, e, f, g, h),
              LOOKS_UP(hints) && refuse_name(name), WSAHOST_NOT_FOUND)
REFUSING_HOOK(void *, gethostbyname, (const char *name), (name), refuse_narrow_name(name), NULL)
REFUSING_HOOK(LONG, DnsQuery_W, (const WCHAR *name, void *a, void *b, void *c, void *d, void *e),
              (name, a, b, c, d, e), refuse_name(name), DNS_ERROR_RCODE_REFUSED)
REFUSING_HOOK(LONG, DnsQuery_A, (const char *name, void *a, void *b, void *c, void *d, void *e),
              (name, a, b, c, d, e), refuse_narrow_name(name), DNS_ERROR_RCODE_REFUSED)
REFUSING_HOOK(LONG, DnsQuery_UTF8, (const char *name, void *a, void *b, void *c, void *d, void *e),
              (name, a, b, c, d, e), refuse_narrow_name(name), DNS_ERROR_RCODE_REFUSED)
/* clang-format on */

static int(WINAPI *real_ioctl)(SOCKET, DWORD, const GUID *, DWORD, void *, DWORD, void *, void *,
                               void *);

/* ConnectEx, which Node, Go and .NET connect with, is not exported: programs ask a socket for it.
 */
static int WINAPI hook_WSAIoctl(SOCKET socket, DWORD code, const GUID *in, DWORD in_size, void *out,
                                DWORD out_size, void *count, void *overlapped, void *completion)
{
    static const GUID connect_ex = WSAID_CONNECTEX;
    procedure replacement = (procedure)hook_ConnectEx;
    int result =
        real_ioctl(socket, code, in, in_size, out, out_size, count, overlapped, completion);

    if (result == 0 && code == SIO_GET_EXTENSION_FUNCTION_POINTER &&
        in->Data1 == connect_ex.Data1) {
        memcpy((void *)&real_ConnectEx, out, sizeof(replacement));
        memcpy(out, (void *)&replacement, sizeof(replacement));
    }
    return result;
}

void layer_hook_sockets(BYTE *ws2_32)
{
    static hook hooks[] = {
        HOOK(connect, real_connect),
        HOOK(WSAConnect, real_WSAConnect),
        HOOK(sendto, real_sendto),
        HOOK(WSASendTo, real_WSASendTo),
        HOOK(WSASendMsg, real_WSASendMsg),
        HOOK(getaddrinfo, real_getaddrinfo),
        HOOK(GetAddrInfoW, real_GetAddrInfoW),
        HOOK(GetAddrInfoExW, real_GetAddrInfoExW),
        HOOK(WSAIoctl, real_ioctl),
        HOOK(gethostbyname, real_gethostbyname),
    };

    layer_install(ws2_32, hooks, COUNT_OF(hooks));
}

void layer_hook_dns(BYTE *dnsapi)
{
    static hook hooks[] = {HOOK(DnsQuery_A, real_DnsQuery_A), HOOK(DnsQuery_W, real_DnsQuery_W),
                           HOOK(DnsQuery_UTF8, real_DnsQuery_UTF8)};

    layer_install(dnsapi, hooks, COUNT_OF(hooks));
}
