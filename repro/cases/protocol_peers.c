/* The built-in peers of --protocol, as .peer source. With tls or https, a handshake comes first. */
#include "cases/peers.h"

#define SEND(text) "send \"" text "\"\n"
#define PIECE(text) SEND(text) "pause 30ms\n"
#define CRLF "\\r\\n"
#define ASKED "expect request\n"

#define STATUS "HTTP/1.1 200 OK" CRLF
#define TYPE "Content-Type: text/plain; charset=utf-8" CRLF
#define LAST "Connection: close" CRLF
#define SIZED "Content-Length: 51" CRLF
#define CHUNKED "Transfer-Encoding: chunked" CRLF

/* The halves have 0x22 and 0x11 bytes, and meet inside a character. */
#define FIRST_HALF "The reply of rouse-repro costs 3 \\xE2"
#define SECOND_HALF "\\x82\\xAC and ends here."
#define BODY FIRST_HALF SECOND_HALF
#define SOME "The reply of" /* 0xC bytes */

#define SIZED_REPLY SEND(STATUS TYPE SIZED CRLF BODY)
#define CHUNKED_REPLY SEND(STATUS TYPE CHUNKED CRLF "33" CRLF BODY CRLF "0" CRLF CRLF)
#define ALWAYS(reply) ASKED reply "repeat forever\n    " ASKED "    " reply "end\n"

/* Where a reply breaks off. */
#define IN_STATUS ASKED SEND("HTTP/1.1 2")
#define IN_HEADERS ASKED SEND(STATUS SIZED "Content-Type: text/pl")
#define IN_SIZED ASKED SEND(STATUS TYPE SIZED CRLF SOME)
#define IN_CHUNKED ASKED SEND(STATUS TYPE CHUNKED CRLF "33" CRLF SOME)
#define IN_UNSIZED ASKED SEND(STATUS TYPE LAST CRLF SOME)

/* An ending is a half-close, because a close would answer the client's last words with a reset. */
#define WANT_BODY "want success\nwant output contains \"" BODY "\"\n"
#define WHOLE "half-close\n" WANT_BODY
#define CUT "pause 50ms\nhalf-close\nwant failure\n"
#define NO_NOTIFY "settle\npause 50ms\nhalf-close no-notify\nwant failure\n"
#define RESET "settle\npause 50ms\nreset\nwant failure\n"
#define SILENCE "stall\nwant timeout\n"
#define DRIP(text) "repeat forever\n    " SEND(text) "    pause 100ms\nend\nwant timeout\n"

/* clang-format off */
const struct fragment protocol_peers[] = {
    {"http/sized.whole", ASKED SEND(STATUS TYPE SIZED LAST CRLF BODY) WHOLE},
    {"http/sized.in-pieces",
     ASKED PIECE("HTTP/1.1 2") PIECE("00 OK" CRLF TYPE "Content-Le")
     PIECE("ngth: 51" CRLF LAST "\\r") PIECE("\\n") PIECE(FIRST_HALF) SEND(SECOND_HALF) WHOLE},
    {"http/sized.megabyte",
     ASKED SEND(STATUS TYPE "Content-Length: 1048627" CRLF LAST CRLF)
     "send 1 MB\n" SEND(BODY) WHOLE},
    {"http/sized.kept-open", ALWAYS(SIZED_REPLY) WANT_BODY},
    {"http/chunked.in-pieces",
     ASKED PIECE(STATUS TYPE CHUNKED LAST CRLF "2") PIECE("2" CRLF FIRST_HALF "\\r")
     PIECE("\\n11" CRLF "\\x82\\xAC and") PIECE(" ends here." CRLF) SEND("0" CRLF CRLF) WHOLE},
    {"http/chunked.kept-open", ALWAYS(CHUNKED_REPLY) WANT_BODY},
    {"http/unsized.whole", ASKED PIECE(STATUS TYPE LAST CRLF FIRST_HALF) SEND(SECOND_HALF) WHOLE},
    {"http/reused.close",
     ASKED SIZED_REPLY ASKED "half-close\nnext-connection\n" ALWAYS(SIZED_REPLY) WANT_BODY},
    {"http/reused.reset",
     ASKED SIZED_REPLY ASKED "reset\nnext-connection\n" ALWAYS(SIZED_REPLY) WANT_BODY},

    {"http/nothing.cut", ASKED CUT},
    {"http/status.cut", IN_STATUS CUT},
    {"http/early-headers.cut", ASKED SEND(STATUS "Content-Type: text/pl") CUT},
    {"http/headers.cut", IN_HEADERS CUT},
    {"http/sized.cut", IN_SIZED CUT},
    {"http/chunked.cut", IN_CHUNKED CUT},
    {"http/last-chunk.cut", ASKED SEND(STATUS TYPE CHUNKED CRLF "c" CRLF SOME CRLF) CUT},
    {"http/sized.reset", IN_SIZED RESET},
    {"http/unsized.reset", IN_UNSIZED RESET},
    {"http/sized.no-notify", IN_SIZED NO_NOTIFY},
    {"http/unsized.no-notify", IN_UNSIZED NO_NOTIFY},

    {"http/nothing.silence", ASKED SILENCE},
    {"http/status.silence", IN_STATUS SILENCE},
    {"http/headers.silence", IN_HEADERS SILENCE},
    {"http/sized.silence", IN_SIZED SILENCE},
    {"http/chunked.silence", IN_CHUNKED SILENCE},
    {"http/headers.drip", ASKED SEND(STATUS "X-Drip: ") DRIP(".")},
    {"http/unsized.drip", IN_UNSIZED DRIP(".")},

    {"tls/part.no-notify", "send 96 bytes\n" NO_NOTIFY},
    {"tls/record.silence", "send 16 KB\n" SILENCE},
    {"tls/handshake.cut", "expect 5 bytes\n" CUT "want output any\n"},
    {"tls/handshake.silence", "expect 5 bytes\n" SILENCE "want output any\n"}};
/* clang-format on */

const size_t protocol_peer_count = COUNT_OF(protocol_peers);
