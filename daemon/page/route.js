// The address's fragment says what is shown, so that any view can be shared as a link.

/** @returns {Route & {token?: string}} */
export const readRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Route} route */
export const href = (route) => `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;

/** @param {Jvm} jvm @param {Route} [rest] @returns {Route} */
export const routeTo = (jvm, rest) => ({ jvm: jvm.name, pid: String(jvm.pid), ended: endOf(jvm), ...rest });

/** Tells a JVM from its successor in a container, which has the same name and pid. @param {Jvm} jvm */
const endOf = (jvm) => (jvm.ended_at ? String(Date.parse(jvm.ended_at)) : undefined);

/**
 * A link outlives a restart: without its pid, it means the JVM that has the name now.
 * @param {Jvm[]} jvms @param {Route} route
 */
export function routedJvm(jvms, route) {
  if (!route.jvm && !route.pid) return jvms.length === 1 ? jvms[0] : undefined;
  const named = jvms.filter((jvm) => !route.jvm || jvm.name === route.jvm);
  const withPid = named.filter((jvm) => String(jvm.pid) === route.pid);
  return withPid.find((jvm) => endOf(jvm) === route.ended) ?? withPid[0] ?? (route.jvm ? named[0] : undefined);
}
