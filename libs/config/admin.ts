export const adminSettings = {};
