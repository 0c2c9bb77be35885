<server>
    <featureManager>
        <feature>servlet-6.0</feature>
    </featureManager>
    <httpEndpoint id="defaultHttpEndpoint" host="127.0.0.1" httpPort="${harness.port}" httpsPort="-1"/>
    <!-- As in the file that `server create` writes. -->
    <applicationManager autoExpand="true"/>
    <applicationMonitor pollingRate="200ms"/>
    <config monitorInterval="200ms"/>
    <logging consoleLogLevel="INFO"/>
    <include location="variant.xml"/>
</server>
