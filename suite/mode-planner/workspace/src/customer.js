export function createCustomer(id, fullName) {
  return { id, fullName };
}
