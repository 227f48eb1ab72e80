/* Which sessions a server resumes, among contexts that are chosen by name, and when tickets go. */
#include "tls_fixtures.h"

enum { A, B, SITES };
static const char *const names[SITES] = {"a.rouse.test", "b.rouse.test"};

typedef enum { BY_CALLER, BY_NAME_CALLBACK, BY_HELLO_CALLBACK } chooser;

typedef struct {
    int version;
    bool by_id; /* sessions stay in the server's cache, and not in tickets */
    chooser chooser;
    bool retries; /* the server answers the first hello by asking for another */
} setting;

/* Two sites, each with its own authority for clients, and a client with a certificate for each. */
typedef struct {
    setting setting;
    test_tls tls;
    test_identity authorities[SITES], users[SITES];
    rouse_tls_context *servers[SITES], *clients[SITES];
    int wanted;
    SSL_SESSION *session; /* the last that the client got, which it offers next */
} sites;

static int choose_by_name(SSL *ssl, int *alert, void *arg) {
    const sites *self = arg;
    *alert = SSL_AD_INTERNAL_ERROR;
    REQUIRE(SSL_set_SSL_CTX(ssl, rouse_tls_context_native(self->servers[self->wanted])));
    return SSL_TLSEXT_ERR_NOACK;
}

static int choose_in_hello(SSL *ssl, int *alert, void *arg) {
    (void)choose_by_name(ssl, alert, arg);
    return SSL_CLIENT_HELLO_SUCCESS;
}

static void make_server(sites *self, int site, bool demands_certificate) {
    rouse_tls_context_destroy(self->servers[site]);
    const rouse_tls_options options = {.certificate_file = self->tls.identity.file,
                                       .ca_file = demands_certificate ? self->authorities[site].file
                                                                      : NULL};
    self->servers[site] = test_tls_context(ROUSE_TLS_SERVER, options);
    SSL_CTX *native = rouse_tls_context_native(self->servers[site]);
    unsigned char shared_keys[80] = {1};
    REQUIRE(SSL_CTX_set_tlsext_ticket_keys(native, shared_keys, sizeof shared_keys));
    REQUIRE(SSL_CTX_set_max_proto_version(native, self->setting.version));
    if (self->setting.by_id) SSL_CTX_set_options(native, SSL_OP_NO_TICKET);
    if (self->setting.retries) REQUIRE(SSL_CTX_set1_groups_list(native, "P-384"));
    if (site == A && self->setting.chooser == BY_HELLO_CALLBACK)
        SSL_CTX_set_client_hello_cb(native, choose_in_hello, self);
    if (site == A && self->setting.chooser == BY_NAME_CALLBACK) {
        SSL_CTX_set_tlsext_servername_callback(native, choose_by_name);
        SSL_CTX_set_tlsext_servername_arg(native, self);
    }
}

/* A rouse client does not resume, but it can be made to as its handshake starts. */
static void offer_session(const SSL *ssl, int where, int value) {
    (void)value;
    const sites *self = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    if (where == SSL_CB_HANDSHAKE_START && self->session && !SSL_get_session(ssl))
        REQUIRE(SSL_set_session((SSL *)ssl, self->session));
}

static void sites_open(sites *self, setting chosen) {
    *self = (sites){.setting = chosen, .tls = test_tls_make(TLS1_3_VERSION)};
    for (int site = A; site < SITES; site++) {
        self->authorities[site] = test_identity_make(names[site], (test_identity_options){0});
        self->users[site] = test_identity_make(
            "user", (test_identity_options){&self->authorities[site], "DNS:user", 0});
        make_server(self, site, true);
        const rouse_tls_options options = {.ca_file = self->tls.authority.file,
                                           .certificate_file = self->users[site].file};
        self->clients[site] = test_tls_context(ROUSE_TLS_CLIENT, options);
        SSL_CTX_set_app_data(rouse_tls_context_native(self->clients[site]), self);
        SSL_CTX_set_info_callback(rouse_tls_context_native(self->clients[site]), offer_session);
    }
}

static void sites_close(sites *self) {
    SSL_SESSION_free(self->session);
    for (int site = A; site < SITES; site++) {
        rouse_tls_context_destroy(self->servers[site]);
        rouse_tls_context_destroy(self->clients[site]);
        test_identity_free(&self->users[site]);
        test_identity_free(&self->authorities[site]);
    }
    test_tls_free(&self->tls);
}

static test_handshake connect_to(sites *self, int site, rouse_tls_context *client,
                                 test_pair *pair) {
    self->wanted = site;
    const test_tls ends = {.client = client,
                           .server = self->servers[self->setting.chooser == BY_CALLER ? site : A]};
    REQUIRE_OK(rouse_stream_pair(&pair->client, &pair->server, 0));
    return test_tls_shake_hands(&ends, pair, names[site]);
}

static void keep_session(sites *self, rouse_stream *client) {
    SSL_SESSION_free(self->session);
    self->session = SSL_SESSION_dup(SSL_get_session(rouse_tls_native(client)));
}

/* Gives "resumed", "full", or the server's reason for a refusal. */
static const char *visit(sites *self, int site, rouse_tls_context *client) {
    static test_handshake handshake;
    test_pair pair = {0};
    handshake = connect_to(self, site, client, &pair);
    const char *outcome = handshake.server.detail;
    if (pair.server) {
        outcome = SSL_session_reused(rouse_tls_native(pair.server)) ? "resumed" : "full";
        EXPECT_TEXT(rouse_tls_server_name(pair.server), names[site]);
        EXPECT_OK(test_write_text(pair.server, "welcome"));
        EXPECT_READ(pair.client, "welcome");
        keep_session(self, pair.client);
    } else {
        EXPECT_STATUS(handshake.server.status, ROUSE_ECERT);
    }
    test_pair_close(&pair);
    return outcome;
}

static void in_every_setting(chooser first, chooser last, void (*body)(sites *self)) {
    const setting settings[] = {{TLS1_2_VERSION, .by_id = false},
                                {TLS1_2_VERSION, .by_id = true},
                                {TLS1_3_VERSION, .by_id = false},
                                {TLS1_3_VERSION, .by_id = true},
                                {TLS1_3_VERSION, .retries = true}};
    sites self;
    sites_open(&self, settings[0]);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        self.setting = settings[i];
        for (self.setting.chooser = first; self.setting.chooser <= last; self.setting.chooser++) {
            test_progress("setting %zu, chooser %d", i, (int)self.setting.chooser);
            body(&self);
            SSL_SESSION_free(self.session);
            self.session = NULL;
        }
    }
    sites_close(&self);
}

static void make_private_servers(sites *self) {
    make_server(self, A, true);
    make_server(self, B, true);
}

static void offer_each_site_the_session_of_the_other(sites *self) {
    make_private_servers(self);
    for (int site = A; site < SITES; site++) {
        EXPECT_TEXT(visit(self, site, self->clients[site]), "full");
        EXPECT_TEXT(visit(self, site, self->clients[site]), "resumed");
        EXPECT_TEXT(visit(self, site, self->clients[site]), "resumed");
        EXPECT_CONTAINS(visit(self, !site, self->clients[site]), "certificate was refused");
    }
}

TASK_CASE(a_session_resumes_in_its_own_context_with_its_name_and_in_no_other) {
    in_every_setting(BY_CALLER, BY_HELLO_CALLBACK, offer_each_site_the_session_of_the_other);
}

static void replace_a_context(sites *self) {
    make_private_servers(self);
    EXPECT_TEXT(visit(self, B, self->clients[B]), "full");
    make_server(self, B, true);
    const char *outcome = visit(self, B, self->clients[B]);
    /* A choice by name comes too late for a full handshake, so this one connection may fail. */
    if (self->setting.chooser == BY_NAME_CALLBACK && strstr(outcome, "another context"))
        outcome = visit(self, B, self->clients[B]);
    EXPECT_TEXT(outcome, "full");
    EXPECT_TEXT(visit(self, B, self->clients[B]), "resumed");
}

TASK_CASE(a_session_does_not_pass_to_a_new_context_for_the_same_name) {
    in_every_setting(BY_NAME_CALLBACK, BY_HELLO_CALLBACK, replace_a_context);
}

static void renew_a_public_site(sites *self) {
    make_server(self, A, false);
    make_server(self, B, false);
    EXPECT_TEXT(visit(self, B, self->clients[B]), "full");
    make_server(self, B, false);
    const char *outcome = visit(self, B, self->clients[B]);
    EXPECT(strcmp(outcome, "resumed") == 0 || strcmp(outcome, "full") == 0);
}

TASK_CASE(a_new_context_fails_no_connection_where_clients_are_not_checked) {
    in_every_setting(BY_NAME_CALLBACK, BY_NAME_CALLBACK, renew_a_public_site);
}

static int do_nothing(SSL *ssl, void *arg) {
    (void)ssl, (void)arg;
    return 1;
}

static void go_from_a_public_site_to_a_private_one(sites *self) {
    make_server(self, A, false);
    make_server(self, B, true);
    EXPECT_TEXT(visit(self, A, self->clients[A]), "full");
    EXPECT_CONTAINS(visit(self, B, self->clients[A]), "certificate was refused");
    EXPECT_CONTAINS(visit(self, B, self->tls.client), "did not return a certificate");
    EXPECT_TEXT(visit(self, B, self->clients[B]), "full");
    EXPECT_TEXT(visit(self, B, self->clients[B]), "resumed");

    SSL_CTX_set_cert_cb(rouse_tls_context_native(self->servers[B]), do_nothing, NULL);
    EXPECT_CONTAINS(visit(self, B, self->tls.client), "SSL_set_verify");
}

TASK_CASE(a_chosen_context_demands_a_certificate_though_the_first_does_not) {
    in_every_setting(BY_NAME_CALLBACK, BY_HELLO_CALLBACK, go_from_a_public_site_to_a_private_one);
}

static void choose_late_without_our_hello_callback(sites *self) {
    make_private_servers(self);
    SSL_CTX_set_client_hello_cb(rouse_tls_context_native(self->servers[A]), NULL, NULL);
    EXPECT_TEXT(visit(self, B, self->clients[B]), "full");
    EXPECT_CONTAINS(visit(self, A, self->clients[B]), "certificate was refused");
    EXPECT_TEXT(visit(self, A, self->clients[A]), "full");
    EXPECT_CONTAINS(visit(self, B, self->clients[A]), "rouse_tls_server: ");
}

TASK_CASE(sessions_stay_apart_when_the_hello_callback_is_replaced) {
    in_every_setting(BY_NAME_CALLBACK, BY_NAME_CALLBACK, choose_late_without_our_hello_callback);
}

TASK_CASE(contexts_share_sessions_when_they_are_told_to) {
    sites self;
    sites_open(&self, (setting){.version = TLS1_3_VERSION});
    for (int site = A; site < SITES; site++) {
        SSL_CTX *native = rouse_tls_context_native(self.servers[site]);
        SSL_CTX_set_client_hello_cb(native, NULL, NULL);
        REQUIRE(SSL_CTX_set_session_id_context(native, (const unsigned char *)"farm", 4));
    }
    EXPECT_TEXT(visit(&self, A, self.clients[A]), "full");
    EXPECT_TEXT(visit(&self, B, self.clients[A]), "resumed");
    sites_close(&self);
}

static void speak_by_write(rouse_stream **server) {
    EXPECT_OK(test_write_text(*server, "x"));
}

static void speak_by_write_some(rouse_stream **server) {
    size_t count;
    EXPECT_OK(rouse_write_some(*server, "x", 1, &count));
}

static void speak_by_shutdown(rouse_stream **server) {
    EXPECT_OK(rouse_shutdown(*server));
}

static void speak_after_a_key_update(rouse_stream **server) {
    REQUIRE(SSL_key_update(rouse_tls_native(*server), SSL_KEY_UPDATE_REQUESTED));
    speak_by_write(server);
}

TASK_CASE(tickets_come_with_whatever_the_server_first_says) {
    void (*const speak[])(rouse_stream **) = {speak_by_write, speak_by_write_some,
                                              speak_by_shutdown, speak_after_a_key_update,
                                              test_close};
    sites self;
    sites_open(&self, (setting){.version = TLS1_3_VERSION});
    for (size_t i = 0; i < 2 * COUNT_OF(speak); i++) {
        test_pair pair = {0};
        REQUIRE_OK(connect_to(&self, A, self.clients[A], &pair).server.status);
        EXPECT_EQ(SSL_session_reused(rouse_tls_native(pair.server)), i > 0);
        if (i % 2) {
            EXPECT_OK(rouse_shutdown(pair.client));
            EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
        }
        speak[i / 2](&pair.server);
        int status = test_read_status(pair.client);
        EXPECT(status == 0 || status == ROUSE_EOF);
        keep_session(&self, pair.client);
        test_pair_close(&pair);
    }
    EXPECT_TEXT(visit(&self, A, self.clients[A]), "resumed");
    sites_close(&self);
}

/* Unread tickets would turn the client's close into a reset, which the last read would give. */
TASK_CASE(a_client_that_only_writes_and_then_closes_loses_nothing) {
    static const char upload[16 * 1024];
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    for (int round = 0; round < 20; round++) {
        test_pair pair = test_tls_over(&tls, test_tcp_pair());
        EXPECT_OK(test_write_text(pair.client, "start"));
        EXPECT_READ(pair.server, "start");
        EXPECT_EQ(BIO_number_written(SSL_get_wbio(rouse_tls_native(pair.server))),
                  BIO_number_read(SSL_get_rbio(rouse_tls_native(pair.client))));
        EXPECT_OK(rouse_write(pair.client, upload, sizeof upload));
        test_close(&pair.client);
        size_t total = 0;
        EXPECT_STATUS(test_drain(pair.server, &total), ROUSE_EOF);
        EXPECT_EQ(total, sizeof upload);
        test_pair_close(&pair);
    }
    test_tls_free(&tls);
}
