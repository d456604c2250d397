# The worker. `npm run package` stages its build context in .serverless/worker.
FROM public.ecr.aws/lambda/nodejs:24 AS pulumi

ARG PULUMI_VERSION=3.279.0
ENV PULUMI_HOME=/opt/pulumi PULUMI_SKIP_UPDATE_CHECK=true
RUN dnf install -y gzip tar
WORKDIR /tmp/download
RUN set -eu; \
    release="https://github.com/pulumi/pulumi/releases/download/v${PULUMI_VERSION}"; \
    archive="pulumi-v${PULUMI_VERSION}-linux-x64.tar.gz"; \
    curl -fsSLO "${release}/${archive}"; \
    curl -fsSL "${release}/pulumi-${PULUMI_VERSION}-checksums.txt" | grep " ${archive}\$" | sha256sum -c -; \
    mkdir -p /opt/pulumi/bin; \
    tar -xzf "${archive}" -C /opt/pulumi/bin --strip-components=1 pulumi/pulumi pulumi/pulumi-language-nodejs

# The versions that the staged SDKs ask for. They go on PATH, because PULUMI_HOME must be writable at run time.
COPY plugins.txt .
RUN set -eu; \
    while read -r name version; do \
      /opt/pulumi/bin/pulumi plugin install resource "${name}" "${version}" </dev/null; \
      ln -s "/opt/pulumi/plugins/resource-${name}-v${version}/pulumi-resource-${name}" /opt/pulumi/bin/; \
    done <plugins.txt; \
    chmod -R a+rX /opt/pulumi

FROM public.ecr.aws/lambda/nodejs:24
COPY --from=pulumi /opt/pulumi /opt/pulumi
ENV PATH=/opt/pulumi/bin:${PATH}
COPY task ${LAMBDA_TASK_ROOT}
CMD ["worker.handler"]
