/* The .peer language, and the comparison of a copy with what a script sends. */
#include "harness.h"

#include "cases/peers.h"
#include "peer/request.h"
#include "run/output.h"

static struct script parse(const char *source) {
    struct script script;
    struct script_error error = {0};
    if (!script_parse(&script, source, strlen(source), &error)) {
        FAIL("line %d: %s", error.line, error.cause);
        test_stop();
    }
    return script;
}

/* The steps as they are played, each as its kind, its amount and its text. */
static void unroll(const char *source, struct text *played) {
    struct script script = parse(source);
    struct cursor cursor = {.script = &script};
    for (const struct step *step; (step = cursor_next(&cursor)) != NULL;)
        text_format(played, "%d:%d:%s ", step->kind, (int)step->amount, text_string(&step->text));
    text_format(played, "want %d", script.want);
    script_free(&script);
}

PLAIN_CASE(a_script_means_the_same_however_it_was_typed) {
    static const char *const spellings[] = {
        "send \"Hi#\"\nsend 1024 bytes\npause 1500ms\npause 1500ms\nreset\n",
        "\xEF\xBB\xBF"
        "SEND \"Hi#\"\r\n\r\n\tSend\t1 KB\r\nPause 1.5 S\r\npause 1500 MS\r\nRESET",
        "# why\rsend\"H\" \"\\x69#\" # both\rsend 1024\rrepeat 2 times\r pause\xC2\xA0"
        "1.5s\rend\rreset\rwant failure"};
    struct text wanted = {0};
    text_format(&wanted, "%d:3:Hi# %d:1024: %d:1500: %d:1500: %d:0: want %d", STEP_SEND, STEP_SEND,
                STEP_PAUSE, STEP_PAUSE, STEP_RESET, WANT_FAILURE);
    for (size_t index = 0; index < COUNT_OF(spellings); index++) {
        struct text played = {0};
        unroll(spellings[index], &played);
        EXPECT_TEXT(played.data, wanted.data);
        text_free(&played);
    }
    text_free(&wanted);
}

PLAIN_CASE(bytes_and_sizes_can_be_written_in_several_ways) {
    static const char *const spellings[] = {
        "send \"abc\"\nsend 1536", "send \"a\"\n\n  # why\n  \"b\" \\\r\n \"c\"\nsend 1.5 KB",
        "send \"ab\\\nc\"\nsend 1.50009kb", "send HEX 61 \\\n 0x62,63 # d\nsend 1536",
        "send hex \"6162\"\n\"63\"\nsend 1536"};
    struct text wanted = {0};
    unroll(spellings[0], &wanted);
    for (size_t index = 1; index < COUNT_OF(spellings); index++) {
        struct text played = {0};
        unroll(spellings[index], &played);
        EXPECT_TEXT(played.data, wanted.data);
        text_free(&played);
    }
    text_free(&wanted);
}

PLAIN_CASE(a_bad_script_gives_its_line_and_cause) {
    static const struct {
        const char *source;
        int line;
        const char *cause;
    } faults[] = {
        {"# nothing\n", 0, "no steps"},
        {"\r\n\r\nsned 5", 3, "unknown step 'sned'"},
        {"send \"open", 1, "closing \""},
        {"send \"\\q\"", 1, "unknown escape"},
        {"send \"\\x4", 1, "unknown escape"},
        {"send hello", 1, "double quotes"},
        {"send -1", 1, "a size"},
        {"send 1 2", 1, "unexpected '2'"},
        {"send 1.5 bytes # odd", 1, "whole bytes, or KB, MB or GB, not '1.5 bytes'"},
        {"send hex 0a 1", 1, "pairs of hexadecimal digits, not '1'"},
        {"send hex", 1, "empty"},
        {"send file a.bin", 1, "only a script in a file"},
        {"send \"a\"\n  \"b", 2, "closing \""},
        {"expect eof within 0s", 1, "'within' takes"},
        {"expect 1 byte or reset", 1, "only 'eof'"},
        {"close\nwant success or output \"a\"", 2, "'or' joins"},
        {"close\nwant failure or output any", 2, "'or' joins"},
        {"tls\ntls", 2, "line 1 already"},
        {"tls 1.1", 1, "1.2, 1.3 or nothing"},
        {"close\nnext-connection", 2, "steps before and after"},
        {"repeat 2\nsend 1\nnext-connection", 1, "no 'end'"},
        {"close\nwant exit 3\nwant success", 2, "contradicts the outcome on line 3"},
        {"close\nwant exit -1", 2, "an exit status"},
        {"stall\nwant timeout 2", 2, "with its unit"},
        {"close\nwant stderr oops", 2, "double quotes"},
        {"pause 1 5s", 1, "ms, s or min, not '1'"},
        {"send 99999999999999999999999 GB", 1, "at most 1 GB"},
        {"repeat 1025\nsend 1 MB\nend", 2, "more than 1 GB"},
        {"pause 50", 1, "with its unit"},
        {"pause 1e3s", 1, "with its unit"},
        {"repeat 601\npause 1s\nend", 2, "10 minutes"},
        {"repeat 2000\nrepeat 99999999999\nsettle\nend\nend", 3, "1000000 steps"},
        {"repeat 000000000000000000000000000000150\nend", 1, "000...'"},
        {"send 000000000000000000000000000000150", 1, "a size"},
        {"pause 1.00000000000000000000000000000junk s", 1, "a duration"},
        {"repeat 0\nend", 1, "1 or more"},
        {"send 1\nrepeat 2\nsend 1", 2, "no 'end'"},
        {"end", 1, "no 'repeat'"},
        {"repeat 2\nclose\nend", 2, "inside a repeat"},
        {"repeat forever\npause 1s\nend", 3, "must send"},
        {"half-close\nsend 1", 2, "after the half-close on line 1"},
        {"stall\nclose", 2, "never reached"},
        {"close now", 1, "unexpected 'now'"},
        {"close\nwant success\nwant failure", 3, "line 2 already"},
        {"repeat 1\nrepeat 1\nrepeat 1\nrepeat 1\nrepeat 1\nrepeat 1\nrepeat 1\nrepeat 1\nrepeat 1",
         9, "8 deep"}};
    for (size_t index = 0; index < COUNT_OF(faults); index++) {
        struct script script;
        struct script_error error = {0};
        EXPECT(!script_parse(&script, faults[index].source, strlen(faults[index].source), &error));
        EXPECT_CONTAINS(error.cause, faults[index].cause);
        EXPECT_EQ(error.line, faults[index].line);
    }
}

PLAIN_CASE(the_ending_implies_the_outcome) {
    static const struct {
        const char *source;
        enum want want;
    } scripts[] = {{"send 1", WANT_SUCCESS},
                   {"reset", WANT_FAILURE},
                   {"stall", WANT_TIMEOUT},
                   {"half-close\nstall", WANT_SUCCESS},
                   {"repeat forever\nsend 1\nend", WANT_TIMEOUT},
                   {"reset\nnext-connection\nsend 1", WANT_SUCCESS},
                   {"close\nwant exit 3", WANT_FAILURE},
                   {"stall\nwant exit 28", WANT_TIMEOUT},
                   {"reset\nwant exit 0", WANT_SUCCESS},
                   {"want failure\nclose", WANT_FAILURE}};
    for (size_t index = 0; index < COUNT_OF(scripts); index++) {
        struct script script = parse(scripts[index].source);
        EXPECT_EQ(script.want, scripts[index].want);
        script_free(&script);
    }
}

PLAIN_CASE(every_builtin_peer_is_a_valid_script) {
    struct text name = {0};
    size_t count = 0;
    for (; builtin_peer_name(count, &name); count++, name.size = 0) {
        struct text source = {0};
        REQUIRE(builtin_peer_source(name.data, &source));
        struct script script = parse(source.data);
        script_free(&script);
        text_free(&source);
    }
    EXPECT_GE(count, 50);
    text_free(&name);
}

static struct copy_facts check_copy(const char *source, int64_t parting_offset, const char *copy,
                                    size_t piece_size) {
    struct script script = parse(source);
    struct copy_check check;
    copy_check_start(&check, &script);
    check.parting_offset = parting_offset;
    for (size_t left = strlen(copy), size; left > 0; left -= size, copy += size)
        copy_check_feed(&check, copy, size = left < piece_size ? left : piece_size);
    script_free(&script);
    return check.facts;
}

PLAIN_CASE(a_copy_is_checked_to_the_byte_however_it_is_split) {
    static const char mixed[] = "repeat 2\nsend \"ab\"\nend\nsend 32 bytes";
    static const struct {
        const char *source;
        int64_t parting_offset;
        const char *copy;
        int64_t matched;
        bool differs;
    } copies[] = {{mixed, -1, "ababe-repro offset 000000000000\nrous", 36, false},
                  {mixed, -1, "ababe-repro offset 000000000000\nrouse", 36, true},
                  {mixed, -1, "abb", 2, true},
                  {mixed, -1, "aba", 3, false},
                  {"send 64", -1, "rouse-repro offset 000000000032\n", 29, true},
                  {"repeat forever\nsend \"xy\"\nend", 3, "xyxse-repro", 11, false},
                  {"send 5\nwant output \"ok\"", -1, "ok!", 2, true},
                  {"send 5\nwant output any", -1, "what", 0, false}};
    for (size_t index = 0; index < COUNT_OF(copies); index++) {
        for (size_t piece_size = 1; piece_size < 40; piece_size++) {
            struct copy_facts facts = check_copy(copies[index].source, copies[index].parting_offset,
                                                 copies[index].copy, piece_size);
            EXPECT_EQ(facts.matched, copies[index].matched);
            EXPECT_EQ(facts.differs, copies[index].differs);
        }
    }
}

PLAIN_CASE(output_may_hold_the_copies_of_several_connections_in_turn) {
    static const struct {
        const char *output;
        int64_t matched;
        bool differs;
    } outputs[] = {{"ab\nac\n", 6, false},
                   {"ab\naab\nac\n", 6, false},
                   {"ab\nab\nac\n", 6, false},
                   {"ab\naab\naab\nac\n", 6, false},
                   {"ab\na", 4, false},
                   {"ab\nac\nab\nac\n", 6, true},
                   {"ab\nab\nab\nab\nac\n", 4, true}};
    struct script script = parse("send \"ab\\nac\\n\"");
    const struct offered_copy copies[] = {{&script, 4}, {&script, 4}, {&script, 6}};
    for (size_t index = 0; index < COUNT_OF(outputs); index++) {
        struct output output = {.script = &script};
        output_keep(&output, outputs[index].output, strlen(outputs[index].output));
        struct copy_facts facts = output_match(&output, copies, COUNT_OF(copies));
        EXPECT_EQ(facts.matched, outputs[index].matched);
        EXPECT_EQ(facts.differs, outputs[index].differs);
        output_free(&output);
    }
    script_free(&script);
}

PLAIN_CASE(a_request_is_whole_at_its_last_byte_and_no_sooner) {
    static const char *const requests[] = {
        "GET / HTTP/1.1\r\nHost: a\r\n\r\n", "\r\nGET / HTTP/1.0\n\n",
        "POST / HTTP/1.1\r\nCONTENT-LENGTH: 6\r\nA: b\r\n\r\na\r\n\r\nb",
        "PUT / HTTP/1.1\nTransfer-Encoding: Chunked\n\n5;x\r\n0\r\n\r\n\r\n0\r\nT: u\r\n\r\n"};
    for (size_t index = 0; index < COUNT_OF(requests); index++) {
        struct request request = {0};
        struct text input = {0};
        for (const char *at = requests[index]; *at; at++) {
            text_append(&input, at, 1);
            EXPECT_EQ(request_consume(&request, &input), at[1] == '\0');
        }
        request = (struct request){0};
        text_format(&input, "%sNEXT", requests[index]);
        EXPECT(request_consume(&request, &input));
        EXPECT_TEXT(text_string(&input), "NEXT");
        text_free(&input);
    }
}
