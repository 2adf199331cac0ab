import { createSecureContext, type SecureContext } from "node:tls";
import { LRUCache } from "lru-cache";
import { generate } from "selfsigned";

/** Only a gateway that ends TLS itself can hold a host to reading. Its key never leaves this process's memory. */
export interface Authority {
  certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

const DAY_MS = 24 * 60 * 60 * 1000;

export async function createAuthority(): Promise<Authority> {
  const options = {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + 3650 * DAY_MS),
  } as const;
  const root = await generate([{ name: "commonName", value: "Benchgate gateway" }], {
    ...options,
    extensions: [
      { name: "basicConstraints", cA: true, critical: true },
      { name: "keyUsage", keyCertSign: true, critical: true },
    ],
  });
  const contexts = new LRUCache<string, SecureContext>({
    max: 200,
    ignoreFetchAbort: true,
    fetchMethod: async (host) => {
      const leaf = await generate([{ name: "commonName", value: "A host behind the gateway" }], {
        ...options,
        ca: { key: root.private, cert: root.cert },
        extensions: [{ name: "subjectAltName", altNames: [{ type: 2, value: host }] }],
      });
      return createSecureContext({ key: leaf.private, cert: leaf.cert });
    },
  });
  return { certificate: root.cert, contextFor: (host) => contexts.forceFetch(host) };
}
