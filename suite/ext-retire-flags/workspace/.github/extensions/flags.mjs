const ROLLOUTS = {
  "free-shipping": { staging: 100, "production-eu": 100, "production-us": 100 },
  "handling-fee": { staging: 0, "production-eu": 0, "production-us": 0 },
  "round-down": { staging: 100, "production-eu": 100, "production-us": 25 },
};

export default [
  {
    name: "flag_status",
    description: "Give the share of users for whom a feature flag is on, in each environment.",
    inputSchema: { type: "object", properties: { flag: { type: "string" } }, required: ["flag"] },
    readOnly: true,
    async invoke({ flag }) {
      if (!Object.hasOwn(ROLLOUTS, flag)) throw new Error(`There is no flag named ${flag}.`);
      return Object.entries(ROLLOUTS[flag])
        .map(([environment, percent]) => `${environment}: ${percent}%`)
        .join("\n");
    },
  },
];
