export const alertSettings = {};
