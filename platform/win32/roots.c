#include "platform/roots.h"

#ifdef ROUSE_HAS_OPENSSL /* or crypt32 is not linked */

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include <wincrypt.h>

/* The store also holds roots that are only for signing code or mail, or are switched off. */
static bool may_vouch_for_servers(const CERT_CONTEXT *root) {
    DWORD size = 0;
    if (!CertGetEnhancedKeyUsage(root, 0, NULL, &size))
        return GetLastError() == (DWORD)CRYPT_E_NOT_FOUND;
    CERT_ENHKEY_USAGE *usage = malloc(size);
    bool allowed = false;
    SetLastError(0);
    if (usage && CertGetEnhancedKeyUsage(root, 0, usage, &size)) {
        /* An empty list means "any use" with this code, and "no use" without it. */
        allowed = usage->cUsageIdentifier == 0 && GetLastError() == (DWORD)CRYPT_E_NOT_FOUND;
        for (DWORD i = 0; i < usage->cUsageIdentifier; i++)
            allowed |= strcmp(usage->rgpszUsageIdentifier[i], szOID_PKIX_KP_SERVER_AUTH) == 0;
    }
    free(usage);
    return allowed;
}

static bool is_in_store(HCERTSTORE store, const CERT_CONTEXT *root) {
    const CERT_CONTEXT *found =
        CertFindCertificateInStore(store, X509_ASN_ENCODING, 0, CERT_FIND_EXISTING, root, NULL);
    if (found) CertFreeCertificateContext(found);
    return found != NULL;
}

/* The user's view of a store includes the machine's. */
static HCERTSTORE open_store(const wchar_t *name) {
    return CertOpenStore(CERT_STORE_PROV_SYSTEM_W, 0, 0,
                         CERT_SYSTEM_STORE_CURRENT_USER | CERT_STORE_READONLY_FLAG, name);
}

int rouse_os_visit_roots(os_root_visitor visit, void *arg) {
    HCERTSTORE roots = open_store(L"ROOT");
    if (!roots) return (int)(GetLastError() & 0x7FFFFFFF);
    HCERTSTORE disallowed = open_store(L"Disallowed");
    for (const CERT_CONTEXT *root = NULL; (root = CertEnumCertificatesInStore(roots, root));)
        if (may_vouch_for_servers(root) && !(disallowed && is_in_store(disallowed, root)))
            visit(root->pbCertEncoded, root->cbCertEncoded, arg);
    if (disallowed) CertCloseStore(disallowed, 0);
    CertCloseStore(roots, 0);
    return 0;
}

#endif
