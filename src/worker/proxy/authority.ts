/**
 * The certificate authority that sandboxes trust. The proxy has to end TLS itself to see that a request only reads, so
 * it issues a certificate for each host that is asked for. The keys never leave this process's memory.
 */
import { generateKeyPair, type KeyObject, type KeyPairKeyObjectResult, randomBytes, sign } from "node:crypto";
import { createSecureContext, type SecureContext } from "node:tls";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";
import forge from "node-forge";
import { DAY_MS } from "../../util/time.ts";

export interface Authority {
  certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

const { asn1, md, pki } = forge;
const AUTHORITY_NAME = "Benchgate gateway";
/** A sandbox can ask for any number of hosts. A certificate that was dropped is simply issued again. */
const MAX_CACHED_HOSTS = 200;

export async function createAuthority(): Promise<Authority> {
  // node-forge writes certificates only for RSA keys. Those are slow to make, so all hosts share one.
  const newKeys = (): Promise<KeyPairKeyObjectResult> => promisify(generateKeyPair)("rsa", { modulusLength: 2048 });
  const [rootKeys, hostKeys] = await Promise.all([newKeys(), newKeys()]);

  /** Strict clients, such as Python 3.13, insist on the key usage and on the key identifiers. */
  function issue(name: string, publicKey: KeyObject, extensions: object[]): forge.pki.Certificate {
    const certificate = pki.createCertificate();
    certificate.publicKey = pki.publicKeyFromPem(publicKey.export({ type: "spki", format: "pem" }).toString());
    // The first byte keeps the number positive.
    certificate.serialNumber = `01${randomBytes(15).toString("hex")}`;
    certificate.validity.notBefore = new Date(Date.now() - DAY_MS);
    certificate.validity.notAfter = new Date(Date.now() + 3650 * DAY_MS);
    certificate.setSubject([{ name: "commonName", value: name }]);
    certificate.setIssuer([{ name: "commonName", value: AUTHORITY_NAME }]);
    certificate.setExtensions([{ name: "subjectKeyIdentifier" }, ...extensions]);
    // node-forge's own RSA is plain JavaScript, and would block the whole worker while it signs.
    const signNatively = (): string => {
      const signed = Buffer.from(asn1.toDer(certificate.tbsCertificate).getBytes(), "binary");
      return sign("sha256", signed, rootKeys.privateKey).toString("binary");
    };
    certificate.sign({ sign: signNatively } as unknown as forge.pki.rsa.PrivateKey, md.sha256.create());
    return certificate;
  }

  const root = issue(AUTHORITY_NAME, rootKeys.publicKey, [
    { name: "basicConstraints", cA: true, critical: true },
    { name: "keyUsage", keyCertSign: true, critical: true },
  ]);
  const key = hostKeys.privateKey.export({ type: "pkcs8", format: "pem" });
  const contexts = new LRUCache<string, SecureContext>({
    max: MAX_CACHED_HOSTS,
    ignoreFetchAbort: true,
    async fetchMethod(host) {
      const leaf = issue("A host behind the gateway", hostKeys.publicKey, [
        { name: "authorityKeyIdentifier", keyIdentifier: root.generateSubjectKeyIdentifier().getBytes() },
        { name: "keyUsage", digitalSignature: true, keyEncipherment: true, critical: true },
        { name: "extKeyUsage", serverAuth: true },
        { name: "subjectAltName", altNames: [{ type: 2, value: host }] },
      ]);
      return createSecureContext({ key, cert: pki.certificateToPem(leaf) });
    },
  });
  return { certificate: pki.certificateToPem(root), contextFor: (host: string) => contexts.forceFetch(host) };
}
