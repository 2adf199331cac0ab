export const settings = {
  queue: "invoices-out",
  batchSize: 10,
  renewLeaseEveryMs: 150_000,
};
