<module xmlns="urn:jboss:module:1.9" name="com.acme.till">
    <resources>
        <resource-root path="till.jar"/>
    </resources>
</module>
