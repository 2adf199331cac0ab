export const settings = {
  queue: "invoices-out",
  batchSize: 10,
  renewLeaseEveryMs: 45_000,
};
