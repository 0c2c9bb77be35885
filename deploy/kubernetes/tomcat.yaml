# Tomcat with loaderwatch: an init container brings the agent, and the daemon is a sidecar. For Kubernetes 1.29 or later.
# NOT RUN ON A CLUSTER. It is validated against Kubernetes' API schema, and its commands are tested in Linux namespaces.
#
# Build the image from the Containerfile, and put its name and your application's in place of those below.
# The application's image must use glibc: the agent does not load on Alpine.
#   kubectl exec deploy/shop -c loaderwatch -- loaderwatch check
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "10719"
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - name: loaderwatch-agent
          emptyDir:
            sizeLimit: 16Mi
        - name: loaderwatch-socket
          emptyDir:
            medium: Memory
            sizeLimit: 1Mi
      initContainers:
        - name: loaderwatch-agent
          image: loaderwatch:0.1.0
          command: [cp, --remove-destination, /usr/lib/loaderwatch/libloaderwatch_agent.so, /opt/loaderwatch/]
          volumeMounts:
            - {name: loaderwatch-agent, mountPath: /opt/loaderwatch}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

        # As a sidecar it outlives the JVM, and so sees it exit in an orderly way.
        # It has no startup or readiness probe, because the application must never wait for it.
        - name: loaderwatch
          image: loaderwatch:0.1.0
          restartPolicy: Always
          # The volume is root's, so the daemon would not choose it by itself. Agents and commands look there first.
          args: [serve, --socket, /run/loaderwatch/loaderwatch.sock, --listen, "0.0.0.0:10719", --memory, "256"]
          ports:
            - {name: loaderwatch, containerPort: 10719}
          livenessProbe:
            httpGet: {path: /healthz, port: 10719}
            periodSeconds: 30
            timeoutSeconds: 10
          volumeMounts:
            - {name: loaderwatch-socket, mountPath: /run/loaderwatch}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: shop
          image: shop:1.0
          env:
            # Not JAVA_TOOL_OPTIONS, which would also put the agent into each probe or tool that runs in the container.
            - name: CATALINA_OPTS
              value: -agentpath:/opt/loaderwatch/libloaderwatch_agent.so=name=shop
          ports:
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: loaderwatch-agent, mountPath: /opt/loaderwatch, readOnly: true}
            - {name: loaderwatch-socket, mountPath: /run/loaderwatch, readOnly: true}
          securityContext:
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
