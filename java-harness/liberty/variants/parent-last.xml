<server>
    <library id="text">
        <file name="${server.config.dir}/libraries/text-2.0.jar"/>
    </library>
    <webApplication id="till" name="till" location="bundled/till.war" contextRoot="till">
        <classloader commonLibraryRef="text" delegation="parentLast"/>
    </webApplication>
</server>
